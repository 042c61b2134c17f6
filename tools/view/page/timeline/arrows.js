// The arrows of messages and hand-offs.

import { stackAt } from "#timeline/marks";
import { ROW, shows, STRIP, topOf, xOf } from "#timeline/scene";
import { themed } from "#ui/canvas";

/** @import {Scene} from "#timeline/scene" */
/** @typedef {{arrow: import("#timeline/marks").Arrow, x1: number, y1: number, x2: number, y2: number}} Line */

/** A lane's arrows are at least this many pixels apart, on average. */
const SPACING = 24;

/**
 * The middle of the innermost call that is open on a lane.
 * @type {(scene: Scene, lane: number, time: number) => number}
 */
export function heightAt(scene, lane, time) {
  const place = scene.places[lane];
  const open = place.rows > 1 ? stackAt(scene.calls?.lanes.get(lane), time).length : 1;
  return topOf(scene, place) + STRIP + (Math.max(1, open) - 0.5) * ROW;
}

/**
 * The arrows to draw: all where there is room, or else an even choice of them.
 * @param {Scene} scene
 */
export function arrowsOf(scene) {
  /** @type {Line[]} */
  const lines = [];
  let left = 0;
  const onScreen = new Set(scene.shown.map(({ index }) => index));
  for (const lane of shows("arrows") ? onScreen : []) {
    // Both of its lanes hold an arrow.
    const own = (scene.overlay?.lanes.get(lane)?.arrows ?? []).filter(
      ({ sent, arrived, receiver }) =>
        arrived >= scene.from && sent <= scene.to && (receiver === lane || !onScreen.has(receiver)),
    );
    const crowded = own.length * SPACING > scene.width;
    let taken = -Infinity;
    // A running job may have started threads since its calls were indexed.
    for (const arrow of own.filter(
      (one) => scene.places[one.sender] && scene.places[one.receiver],
    )) {
      const [x1, x2] = [xOf(scene, arrow.sent), xOf(scene, arrow.arrived)];
      left += arrow.count;
      if (crowded && x2 < taken + 2 * SPACING) continue;
      // A message ends the call that waited for it, while a hand-off begins a task.
      const y1 = heightAt(scene, arrow.sender, arrow.sent);
      const y2 = heightAt(scene, arrow.receiver, arrow.arrived - Number(arrow.tag !== null));
      lines.push({ arrow, x1, y1, x2, y2 });
      [taken, left] = [x2, left - 1];
    }
  }
  return { lines, left };
}

/**
 * @param {import("#ui/canvas").Pen} pen
 * @param {Line[]} lines
 */
export function drawArrows(pen, lines) {
  const [messages, handOffs, heads] = [new Path2D(), new Path2D(), new Path2D()];
  for (const { arrow, x1, y1, x2, y2 } of lines) {
    const shafts = arrow.tag === null ? handOffs : messages;
    shafts.moveTo(x1, y1);
    shafts.lineTo(x2, y2);
    const angle = Math.atan2(y2 - y1, x2 - x1);
    heads.moveTo(x2, y2);
    for (const side of [-0.4, 0.4]) {
      heads.lineTo(x2 - 7 * Math.cos(angle + side), y2 - 7 * Math.sin(angle + side));
    }
  }
  // A rim sets a few arrows off from calls of any colour; many rims would hide the calls.
  const isCrowded = lines.length > 60;
  [pen.strokeStyle, pen.lineWidth, pen.globalAlpha] = [themed("surface"), 3, 0.55];
  if (!isCrowded) [messages, handOffs, heads].forEach((path) => pen.stroke(path));
  pen.strokeStyle = pen.fillStyle = themed("text");
  pen.lineWidth = 1;
  pen.globalAlpha = isCrowded ? 0.4 : 0.9;
  pen.stroke(messages);
  pen.setLineDash([4, 2]);
  pen.stroke(handOffs);
  pen.setLineDash([]);
  pen.fill(heads);
  pen.globalAlpha = 1;
}

/**
 * The arrow that passes within a few pixels of a point.
 * @param {Line[]} lines
 * @param {{x: number, y: number}} point
 */
export function arrowAt(lines, { x, y }) {
  return lines.find(({ x1, y1, x2, y2 }) => {
    const [dx, dy] = [x2 - x1, y2 - y1];
    const along = ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy);
    return along >= 0 && along <= 1 && Math.hypot(x1 + along * dx - x, y1 + along * dy - y) < 2.5;
  })?.arrow;
}
