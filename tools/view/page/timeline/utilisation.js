// The strip above the timeline: how the threads spent the whole run, and which part is on screen.

import * as format from "#format";
import { html } from "#html";
import { update } from "#state";
import { follow, show } from "#timeline/gestures";
import { GUTTER } from "#timeline/scene";
import { Canvas, pointOf, themed } from "#ui/canvas";

/** @import {Pen, Point, Size} from "#ui/canvas" */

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

  /** @type {(pen: Pen, size: Size) => void} */
  const draw = (pen, { height }) => {
    const [colours, tall] = [STATES.map(([, key]) => themed(key)), height - 6];
    for (const bin of bins) {
      const [left, right] = [bin.start, bin.end].map((time) => Math.round(xOf(time)));
      let y = height;
      STATES.forEach(([, key], i) => {
        pen.fillStyle = colours[i];
        pen.fillRect(left, (y -= bin[key] * tall), right - left, bin[key] * tall);
      });
    }
    pen.fillStyle = themed("text");
    pen.fillText("Utilisation", 10, height / 2);
    const seen = STATES.filter(([, key]) => bins.some((bin) => bin[key] > 0));
    seen.forEach(([title, key], i) => {
      const y = height / 2 + ((seen.length - 1) / 2 - i) * 13;
      pen.fillStyle = themed(key);
      pen.fillRect(92, y - 4, 8, 8);
      pen.fillStyle = themed("muted");
      pen.fillText(title, 104, y);
    });
    if (to - from >= outline.duration) return;
    pen.fillStyle = themed("surface");
    pen.globalAlpha = 0.65;
    pen.fillRect(GUTTER, 0, xOf(from) - GUTTER, height);
    pen.fillRect(xOf(to), 0, room, height);
    pen.globalAlpha = 1;
    pen.strokeStyle = themed("text");
    pen.strokeRect(xOf(from), 0.5, xOf(to) - xOf(from), height - 1);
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
    follow(
      event,
      (point) => show(outline, Math.min(start, timeAt(point)), Math.abs(start - timeAt(point))),
      () => show(outline, start - (to - from) / 2, to - from),
    );
  };
  return html`<div class="utilisation">
    <${Canvas} label="Utilisation over time" onDblClick=${() => update({ time: "" })}
      ...${{ draw, tip, onPointerDown }} />
  </div>`;
}
