// The arrows of messages and hand-offs.

import { clamp } from "#maths";
import { stackAt } from "#timeline/marks";
import { numbersIn, state } from "#state";
import { GUTTER, ROW, shows, STRIP, topOf, xOf } from "#timeline/scene";
import { themeColour } from "#ui/canvas";

/** @import {Scene} from "#timeline/scene" */
/** @import {Arrow} from "#timeline/marks" */
/** @typedef {{arrow: Arrow, x1: number, y1: number, x2: number, y2: number}} Line */

/** A lane's arrows are at least this many pixels apart, on average. */
const SPACING = 24;
/** With more arrows than this on screen, they are drawn fainter and are harder to hit. */
const MANY_ARROWS = 60;

/**
 * An arrow as text for the address. A hand-off has no tag, and so one number fewer.
 * @param {Arrow} arrow
 */
export const encodeArrow = ({ sent, arrived, sender, receiver, bytes, tag }) =>
  [sent, arrived, sender, receiver, bytes, ...(tag === null ? [] : [tag])].join();

/**
 * @param {Outline} outline
 * @returns {Arrow | undefined}
 */
export function selectedArrow({ lanes }) {
  const numbers = numbersIn(state.arrow, 6) ?? numbersIn(state.arrow, 5);
  if (!numbers) return undefined;
  const [sent, arrived, sender, receiver, bytes, tag = null] = numbers;
  return (
    lanes[sender] && lanes[receiver] && { sent, arrived, sender, receiver, bytes, tag, count: 1 }
  );
}

/**
 * Cuts a line off a little beyond both edges of the screen. When zoomed in, its ends can be billions
 * of pixels away, and browsers then draw it slowly or not at all.
 * @type {(line: Line, width: number) => Line}
 */
function clipped({ arrow, x1, y1, x2, y2 }, width) {
  const [from, to] = [x1, x2].map((x) => clamp(x, GUTTER - SPACING, width + SPACING));
  const yAt = (/** @type {number} */ x) => y1 + ((y2 - y1) * (x - x1)) / (x2 - x1);
  return x1 === x2
    ? { arrow, x1, y1, x2, y2 }
    : { arrow, x1: from, y1: yAt(from), x2: to, y2: yAt(to) };
}

/**
 * The y coordinate of the middle of the innermost call that is open on a lane.
 * @type {(scene: Scene, lane: number, time: number) => number}
 */
export function heightAt(scene, lane, time) {
  const place = scene.places[lane];
  const open = place.rows > 1 ? stackAt(scene.calls?.lanes.get(lane), time).length : 1;
  return topOf(scene, place) + STRIP + (Math.max(1, open) - 0.5) * ROW;
}

/**
 * The arrows to draw, and how many are omitted out. Where they are crowded, evenly spaced ones are kept.
 * @param {Scene} scene
 */
export function arrowsOf(scene) {
  /** @type {Line[]} */
  const lines = [];
  let omitted = 0;
  const onScreen = new Set(scene.shown.map(({ index }) => index));
  for (const lane of shows("arrows") ? onScreen : []) {
    // An arrow is stored in both of its lanes, and is taken from the receiver's if that is on screen.
    const own = (scene.overlay?.lanes.get(lane)?.arrows ?? []).filter(
      ({ sent, arrived, receiver }) =>
        arrived >= scene.from && sent <= scene.to && (receiver === lane || !onScreen.has(receiver)),
    );
    const crowded = own.length * SPACING > scene.width;
    let lastX = -Infinity;
    // A running job may have started threads since its calls were indexed.
    for (const arrow of own.filter(
      (one) => scene.places[one.sender] && scene.places[one.receiver],
    )) {
      const [x1, x2] = [xOf(scene, arrow.sent), xOf(scene, arrow.arrived)];
      omitted += arrow.count;
      if (crowded && x2 < lastX + 2 * SPACING) continue;
      // A message ends the call that waited for it, while a hand-off begins a task.
      const y1 = heightAt(scene, arrow.sender, arrow.sent);
      const y2 = heightAt(scene, arrow.receiver, arrow.arrived - Number(arrow.tag !== null));
      lines.push(clipped({ arrow, x1, y1, x2, y2 }, scene.width));
      [lastX, omitted] = [x2, omitted - 1];
    }
  }
  return { lines, omitted };
}

/**
 * @param {import("#ui/canvas").Context} ctx
 * @param {Line[]} lines
 */
export function drawArrows(ctx, lines) {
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
  // An outline makes arrows visible on calls of any colour, but many outlines would hide the calls.
  const isCrowded = lines.length > MANY_ARROWS;
  [ctx.strokeStyle, ctx.lineWidth, ctx.globalAlpha] = [themeColour("surface"), 3, 0.55];
  if (!isCrowded) [messages, handOffs, heads].forEach((path) => ctx.stroke(path));
  ctx.strokeStyle = ctx.fillStyle = themeColour("text");
  ctx.lineWidth = 1;
  ctx.globalAlpha = isCrowded ? 0.4 : 0.9;
  ctx.stroke(messages);
  ctx.setLineDash([4, 2]);
  ctx.stroke(handOffs);
  ctx.setLineDash([]);
  ctx.fill(heads);
  ctx.globalAlpha = 1;
  const selected = state.arrow && lines.find(({ arrow }) => encodeArrow(arrow) === state.arrow);
  if (!selected) return;
  [ctx.strokeStyle, ctx.lineWidth] = [themeColour("accent"), 3];
  ctx.stroke(new Path2D(`M${selected.x1} ${selected.y1}L${selected.x2} ${selected.y2}`));
  ctx.lineWidth = 1;
}

/**
 * The nearest arrow that passes within a few pixels of a point.
 * @param {Line[]} lines
 * @param {{x: number, y: number}} point
 */
export function arrowAt(lines, { x, y }) {
  let reach = lines.length > MANY_ARROWS ? 4 : 7;
  let nearest;
  for (const { arrow, x1, y1, x2, y2 } of lines) {
    const [dx, dy] = [x2 - x1, y2 - y1];
    const along = clamp(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy) || 0, 0, 1);
    const distance = Math.hypot(x1 + along * dx - x, y1 + along * dy - y);
    if (distance <= reach) [nearest, reach] = [arrow, distance];
  }
  return nearest;
}
