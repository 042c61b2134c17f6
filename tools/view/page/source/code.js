// A file's text, with figures beside its lines.

import { html } from "#html";
import { colouredLines } from "#source/syntax";
import { useSize } from "#ui/canvas";
import { useScroll } from "#ui/scroll";
import { Empty } from "#ui/widgets";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

/** The height of a line in pixels, as in `style/source.css`. */
const LINE = 19;

export const noText = () =>
  html`<${Empty} title="No source text" commands=${["tau view -o report.html --with-source"]}>
    A written file holds source text only when you ask for it, and none of a file over 4 MB.
  <//>`;

/**
 * `titles` are those of the margin's figures. `describe` gives a line's margin and its colour.
 * @param {{
 *   path: string,
 *   line: number,
 *   text: string,
 *   titles: string[],
 *   describe: (line: number) => {margin?: unknown, colour?: string},
 * }} props
 */
export function Code({ path, line, text, titles, describe }) {
  const lines = useMemo(() => colouredLines(text, path), [text, path]);
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const { height } = useSize(ref);
  useLayoutEffect(() => {
    const [y, top] = [(line - 1) * LINE, ref.current?.scrollTop ?? 0];
    if (height > 0 && (y < top || y > top + height * 0.7)) ref.current?.scrollTo(0, y - 4 * LINE);
  }, [line, height > 0]);
  // The position is kept for each line that was asked for, so that a new selection is shown.
  const { top, onScroll } = useScroll(ref, `Source ${path} ${line}`, height > 0);

  const first = Math.floor(top / LINE);
  const row = (/** @type {typeof lines[0]} */ pieces, /** @type {number} */ i) => {
    const number = first + i + 1;
    const { margin, colour: borderColor } = describe(number);
    return html`<div class=${number === line ? "current" : ""}>
      ${margin ?? html`<span class="margin" />`}
      <span class="number" style=${{ borderColor }}>${number}</span>
      <code>${pieces.map((piece) => html`<span class=${piece.kind}>${piece.text}</span>`)}</code>
    </div>`;
  };
  const size = { height: `${lines.length * LINE}px`, paddingTop: `${first * LINE}px` };
  return html`<div class="code" ref=${ref} tabindex="0" role="region" aria-label="Source text"
    onScroll=${onScroll}>
    <header><span class="margin">${titles.map((title) => html`<b>${title}</b>`)}</span></header>
    <div style=${size}>${lines.slice(first, first + Math.ceil(height / LINE) + 2).map(row)}</div>
  </div>`;
}
