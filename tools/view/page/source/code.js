// A file's text, with each function's times beside its first line.

import { colourOf } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { whyNoFigures, select } from "#source/program";
import { useSize } from "#ui/canvas";
import { useScroll } from "#ui/scroll";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

/** The height of a line in pixels, as in `style/source.css`. */
const LINE = 19;

const KEYWORDS =
  "as async await break const continue crate dyn else enum extern false fn for if impl in let " +
  "loop match mod move mut pub ref return self Self static struct super trait true type unsafe " +
  "use where while";

/** Enough of Rust's grammar to colour it. Each group is named after a class in the style sheet. */
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))`,
    String.raw`(?<literal>\br(#*)"[^]*?(?:"\3|$)|"(?:\\[^]|[^"\\])*"?|'(?:\\.[^'\n]{0,8}|[^'\\])'|\b\d\w*)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
    String.raw`\w+|\s+|[^]`,
  ].join("|"),
  "gu",
);

/** @param {string} text */
function colouredLines(text) {
  /** @type {{kind: string | undefined, text: string}[][]} */
  const lines = [[]];
  for (const { 0: token, groups = {} } of text
    .replace(/^\ufeff/, "")
    .trimEnd()
    .matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    token.split(/\r?\n/).forEach((piece, i) => {
      if (i > 0) lines.push([]);
      const line = lines[lines.length - 1];
      const last = line.at(-1);
      if (last && last.kind === kind) last.text += piece;
      else line.push({ kind, text: piece });
    });
  }
  return lines;
}

/**
 * @param {Database} database
 * @param {SourceFunction | undefined} one the function that begins on this line
 */
function margin(database, one) {
  if (!one) return html`<span class="margin" />`;
  const { cost } = one;
  const figures = cost && [
    format.time(cost.exclusive),
    format.time(cost.inclusive),
    format.count(cost.calls),
  ];
  return html`<button class="margin" onClick=${() => select(database, one)}>
    ${figures ? figures.map((text) => html`<b>${text}</b>`) : html`<em>${whyNoFigures(one)}</em>`}
  </button>`;
}

/** @param {{database: Database, file: number, line: number, text: string}} props */
export function Code({ database, file, line, text }) {
  const lines = useMemo(() => colouredLines(text), [text]);
  const own = useMemo(
    () => database.functions.filter((one) => one.file === file),
    [database, file],
  );
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const { height } = useSize(ref);
  useLayoutEffect(() => {
    const [y, top] = [(line - 1) * LINE, ref.current?.scrollTop ?? 0];
    if (height > 0 && (y < top || y > top + height * 0.7)) ref.current?.scrollTo(0, y - 4 * LINE);
  }, [line, height > 0]);
  // The position is kept for each line that was asked for, so that a new selection is shown.
  const { top, onScroll } = useScroll(ref, `Source ${file} ${line}`, height > 0);

  const first = Math.floor(top / LINE);
  const row = (/** @type {typeof lines[0]} */ pieces, /** @type {number} */ i) => {
    const number = first + i + 1;
    const inside = own.findLast((one) => one.cost && one.line <= number && number <= one.end_line);
    const borderColor = inside && colourOf(inside.timer);
    return html`<div class=${number === line ? "current" : ""}>
      ${margin(
        database,
        own.find((one) => one.line === number),
      )}
      <span class="number" style=${{ borderColor }}>${number}</span>
      <code>${pieces.map((piece) => html`<span class=${piece.kind}>${piece.text}</span>`)}</code>
    </div>`;
  };
  const size = { height: `${lines.length * LINE}px`, paddingTop: `${first * LINE}px` };
  return html`<div class="code" ref=${ref} tabindex="0" role="region" aria-label="Source text"
    onScroll=${onScroll}>
    <header><span class="margin"><b>Exclusive</b><b>Inclusive</b><b>Calls</b></span></header>
    <div style=${size}>${lines.slice(first, first + Math.ceil(height / LINE) + 2).map(row)}</div>
  </div>`;
}
