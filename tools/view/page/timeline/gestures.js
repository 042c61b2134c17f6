// Zooming, panning and selecting, by mouse and by keys.

import { update } from "#state";
import { pick } from "#timeline/pick";
import * as geometry from "#timeline/scene";
import { pointOf } from "#ui/canvas";

const { GUTTER, RULER } = geometry;

/** @import {Scene} from "#timeline/scene" */

/** A press that moves less than this many pixels is a click. */
const CLICK = 4;
const KEY_ZOOM = 1.5;

/** @type {(outline: Outline, from: number, length: number) => void} */
export function show({ duration }, from, length) {
  const span = geometry.within(from, length, duration);
  update({ time: span.to - span.from >= duration ? "" : `${span.from},${span.to}` });
}

/**
 * Zooms, keeping the moment under `x` in its place.
 * @type {(scene: Scene, factor: number, x?: number) => void}
 */
export function zoom(scene, factor, x = (GUTTER + scene.width) / 2) {
  const { from, to } = geometry.timeOnScreen(scene.outline);
  const share = Math.max(0, x - GUTTER) / (scene.width - GUTTER);
  const length = (to - from) / factor;
  show(scene.outline, from + share * (to - from - length), length);
}

/** @type {(scene: Scene, screens: number) => void} */
function pan({ outline }, screens) {
  const { from, to } = geometry.timeOnScreen(outline);
  show(outline, from + screens * (to - from), to - from);
}

/** @param {Scene} scene */
export function zoomToSelection({ outline }) {
  const area = geometry.selection(outline);
  if (area && area.to > area.from) show(outline, area.from, area.to - area.from);
}

/** @param {number[]} numbers from, to, first lane, end lane */
const rangeOf = (numbers) => numbers.map(Math.round).join();

/**
 * Follows the pointer from a press until its release.
 * @param {PointerEvent} press
 * @param {(point: import("#ui/canvas").Point) => void} onDrag
 * @param {() => void} onClick
 */
export function follow(press, onDrag, onClick) {
  if (press.button !== 0) return;
  const target = /** @type {HTMLElement} */ (press.currentTarget);
  const listening = new AbortController();
  const { signal } = listening;
  let moved = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= CLICK;
    if (moved) onDrag(pointOf(event));
  };
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", move, { signal });
  target.addEventListener("pointerup", () => moved || onClick(), { signal });
  target.addEventListener("lostpointercapture", () => listening.abort(), { signal });
}

/**
 * @param {Scene} scene
 * @param {{current: number | undefined}} pointer where the pointer is, across the canvas
 * @param {(lane: number) => void} fold
 */
export function gestures(scene, pointer, fold) {
  const lanes = scene.places.length;
  /** @param {{x: number, y: number}} point */
  const click = (point) => {
    const picked = pick(scene, point);
    if (!picked) return update({ range: "" });
    const { place, time, slice } = picked;
    if (point.x < 24) return fold(place.index);
    if (point.x < GUTTER) return update({ thread: place.lane.id });
    const fn = slice ? geometry.labelOf(scene.outline, slice.kind).function : "";
    const inside = slice ? Math.max(slice.start, Math.min(slice.end - 1, time)) : time;
    return update({ fn, range: rangeOf([inside, inside, place.index, place.index + 1]) });
  };
  /** @param {PointerEvent} event */
  const onPointerDown = (event) => {
    const start = pointOf(event);
    /** @param {{x: number, y: number}} point */
    const drag = (point) => {
      if (event.shiftKey || event.pointerType === "touch") {
        const from = scene.from + (start.x - point.x) * geometry.pixelOf(scene);
        return show(scene.outline, from, scene.to - scene.from);
      }
      const [from, to] = [start, point]
        .map(({ x }) => geometry.timeAt(scene, x))
        .sort((a, b) => a - b);
      const [first, last] = [start, point]
        .map(({ y }) => geometry.laneAt(scene.places, y - RULER + scene.scroll))
        .sort((a, b) => a - b);
      return update({
        range: rangeOf([from, to, ...(start.y < RULER ? [0, lanes] : [first, last + 1])]),
      });
    };
    follow(event, drag, () => click(start));
  };
  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
    if (event.ctrlKey || event.metaKey) {
      zoom(scene, KEY_ZOOM ** Math.max(-1, Math.min(1, -event.deltaY / 40)), pointOf(event).x);
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      pan(scene, sideways / scene.width);
    } else return;
    event.preventDefault();
  };
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    /** @type {[string[], () => void][]} */
    const actions = [
      [["w", "+", "="], () => zoom(scene, KEY_ZOOM, pointer.current)],
      [["s", "-"], () => zoom(scene, 1 / KEY_ZOOM, pointer.current)],
      [["a", "arrowleft"], () => pan(scene, -0.15)],
      [["d", "arrowright"], () => pan(scene, 0.15)],
      [["f"], () => zoomToSelection(scene)],
      [["0"], () => update({ time: "" })],
      [["r"], () => update({ range: rangeOf([scene.from, scene.to, 0, lanes]) })],
    ];
    const action = actions.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action[1]();
  };
  return {
    onPointerDown,
    onWheel,
    onKeyDown,
    onPointerMove: (/** @type {PointerEvent} */ event) => (pointer.current = pointOf(event).x),
    onPointerLeave: () => (pointer.current = undefined),
  };
}
