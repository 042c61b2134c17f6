// The geometry of the timeline: where its lanes are, and which time each pixel stands for.

import { clamp, partitionPoint, sum } from "#maths";
import { numbersIn, state } from "#state";

/** The width of the lanes' names, and the height of the ruler above the lanes. */
export const [GUTTER, RULER] = [168, 24];
/** The heights of a row of calls, of the strip above a lane's calls, and of a counter's track. */
export const [ROW, STRIP, TRACK] = [18, 7, 30];
/** The shortest time that fills the screen, in nanoseconds. */
const MIN_SPAN = 10;

/**
 * @typedef {object} Place
 * @property {number} index
 * @property {Lane} lane
 * @property {number} top from the top of the first lane
 * @property {number} rows how many rows its calls take; in one row, inner calls cover outer ones
 * @property {number} tracks how many of its counters are shown
 * @property {number} height
 */

/**
 * @typedef {object} Scene
 * @property {Outline} outline
 * @property {Waits | null | undefined} waits
 * @property {Place[]} places every lane
 * @property {Place[]} shown the lanes on screen
 * @property {number} from
 * @property {number} to
 * @property {number} width of the canvas
 * @property {number} scroll
 * @property {import("#timeline/marks").Window | undefined} calls
 * @property {import("#timeline/marks").Window | undefined} overlay the arrows, waits and critical path
 * @property {boolean} isLoading whether `calls` or `overlay` is still that of an earlier zoom
 */

/** @param {"arrows" | "waits" | "path" | "counters" | "tables"} feature */
export const shows = (feature) => !state.hide.split(",").includes(feature);

/**
 * Whether counters would crowd out the calls, so that only the selected thread shows its own.
 * @param {Lane[]} lanes
 */
export const hasManyCounters = (lanes) => sum(lanes, (lane) => lane.counters.length) > 8;

/**
 * @param {Lane[]} lanes
 * @param {(index: number) => boolean} isNested
 * @returns {Place[]}
 */
export function placesOf(lanes, isNested) {
  const isCrowded = hasManyCounters(lanes);
  let bottom = 0;
  return lanes.map((lane, index) => {
    const rows = isNested(index) ? Math.max(1, lane.depth) : 1;
    const hasRoom = lane.id === state.thread || (isNested(index) && !isCrowded);
    const tracks = hasRoom && shows("counters") ? lane.counters.length : 0;
    const [top, height] = [bottom, STRIP + rows * ROW + tracks * TRACK + (rows > 1 ? 6 : 3)];
    bottom += height;
    return { index, lane, top, rows, tracks, height };
  });
}

/**
 * The index of the lane at a height, or of the nearest.
 * @param {Place[]} places
 * @param {number} y from the top of the first lane
 */
export function laneAt(places, y) {
  return Math.max(0, partitionPoint(places.length, (i) => places[i].top <= y) - 1);
}

/**
 * A span of time, moved and cut to lie within the trace.
 * @param {number} from
 * @param {number} length
 * @param {number} duration
 */
export function within(from, length, duration) {
  const whole = Math.max(duration, MIN_SPAN);
  const kept = Math.round(clamp(length, MIN_SPAN, whole));
  const start = Math.round(clamp(from, 0, whole - kept));
  return { from: start, to: start + kept };
}

/** @param {Outline} outline */
export function timeOnScreen({ duration }) {
  const [from, to] = numbersIn(state.time, 2) ?? [0, duration];
  return within(from, to - from, duration);
}

/**
 * The selection: a range, or with `from` equal to `to` a moment.
 * @param {Outline} outline
 * @returns {import("#timeline/queries").Area | undefined}
 */
export function selection({ duration, lanes }) {
  const numbers = numbersIn(state.range, 4)?.map(Math.round);
  if (!numbers) return undefined;
  const from = clamp(numbers[0], 0, duration);
  const first = clamp(numbers[2], 0, lanes.length - 1);
  const [to, end] = [clamp(numbers[1], from, duration), clamp(numbers[3], first + 1, lanes.length)];
  return { from, to, first, end };
}

/**
 * The nanoseconds in one pixel.
 * @param {Scene} scene
 */
export const pixelOf = ({ from, to, width }) => (to - from) / Math.max(1, width - GUTTER);

/** @type {(scene: Scene, time: number) => number} */
export const xOf = (scene, time) => GUTTER + (time - scene.from) / pixelOf(scene);

/** @type {(scene: Scene, x: number) => number} */
export const timeAt = (scene, x) =>
  clamp(scene.from + (x - GUTTER) * pixelOf(scene), scene.from, scene.to);

/** @type {(scene: Scene, place: Place) => number} the top of a lane on the canvas */
export const topOf = (scene, place) => RULER + place.top - scene.scroll;

/** @type {(outline: Outline, kind: number) => Label} */
export const labelOf = ({ labels, kinds }, kind) => labels[kinds[kind].region];
