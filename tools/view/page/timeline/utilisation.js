// The strip above the timeline: how the threads spent the whole run, and which part is on screen.

import * as format from "#format";
import { html } from "#html";
import { update } from "#state";
import { onSingleClick, show, trackDrag } from "#timeline/gestures";
import { GUTTER } from "#timeline/scene";
import { Canvas, pointOf, themeColour } from "#ui/canvas";

/** @import {Context, Point, Size} from "#ui/canvas" */

const STATES = /** @type {const} */ ([
  ["Working", "working"],
  ["In MPI", "communicating"],
  ["Waiting", "waiting"],
]);

/** @param {{scene: import("#timeline/scene").Scene}} props */
export function Utilisation({ scene }) {
  const { outline, waits, from, to } = scene;
  const bins = waits?.utilisation ?? [];
  const room = scene.width - GUTTER;
  const xOf = (/** @type {number} */ time) => GUTTER + (time / outline.duration) * room;
  const timeAt = (/** @type {Point} */ { x }) => ((x - GUTTER) / room) * outline.duration;

  /** @type {(ctx: Context, size: Size) => void} */
  const draw = (ctx, { height }) => {
    const [colours, tall] = [STATES.map(([, key]) => themeColour(key)), height - 6];
    for (const bin of bins) {
      const [left, right] = [bin.start, bin.end].map((time) => Math.round(xOf(time)));
      let y = height;
      STATES.forEach(([, key], i) => {
        ctx.fillStyle = colours[i];
        ctx.fillRect(left, (y -= bin[key] * tall), right - left, bin[key] * tall);
      });
    }
    ctx.fillStyle = themeColour("text");
    ctx.fillText("Utilisation", 10, height / 2);
    const seen = STATES.filter(([, key]) => bins.some((bin) => bin[key] > 0));
    seen.forEach(([title, key], i) => {
      const y = height / 2 + ((seen.length - 1) / 2 - i) * 13;
      ctx.fillStyle = themeColour(key);
      ctx.fillRect(92, y - 4, 8, 8);
      ctx.fillStyle = themeColour("muted");
      ctx.fillText(title, 104, y);
    });
    if (to - from >= outline.duration) return;
    ctx.fillStyle = themeColour("surface");
    ctx.globalAlpha = 0.65;
    ctx.fillRect(GUTTER, 0, xOf(from) - GUTTER, height);
    ctx.fillRect(xOf(to), 0, room, height);
    ctx.globalAlpha = 1;
    ctx.strokeStyle = themeColour("text");
    ctx.strokeRect(xOf(from), 0.5, xOf(to) - xOf(from), height - 1);
  };
  /** @param {Point} point */
  const tip = (point) => {
    const bin = bins.find((one) => one.start <= timeAt(point) && timeAt(point) < one.end);
    if (!bin) return undefined;
    const rows = STATES.map(([title, key]) => [title, format.percent(bin[key])]);
    const idle = ["Idle", format.percent(bin.idle)];
    return { title: `Threads at ${format.time(bin.start)}`, rows: [...rows, idle] };
  };
  /** @param {PointerEvent} event */
  const onPointerDown = (event) => {
    const start = timeAt(pointOf(event));
    trackDrag(event, (point) =>
      show(outline, Math.min(start, timeAt(point)), Math.abs(start - timeAt(point))),
    );
  };
  const onClick = onSingleClick((point) =>
    show(outline, timeAt(point) - (to - from) / 2, to - from),
  );
  return html`<div class="utilisation">
    <${Canvas} label="Utilisation over time" onDblClick=${() => update({ time: "" })}
      ...${{ draw, tip, onPointerDown, onClick }} />
  </div>`;
}
