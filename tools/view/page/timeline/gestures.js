// Zooming, panning and selecting, by mouse and by keys.

import { state, update } from "#state";
import { arrowAt, encodeArrow, selectedArrow } from "#timeline/arrows";
import { pick } from "#timeline/pick";
import * as geometry from "#timeline/scene";
import { pointOf } from "#ui/canvas";

const { GUTTER, RULER } = geometry;

/** @import {Scene} from "#timeline/scene" */

/** A press that moves less than this many pixels is a click. */
const MIN_DRAG = 4;
/** One key press zooms by this factor, or moves by this share of the screen. */
const [KEY_ZOOM, KEY_PAN] = [1.5, 0.15];
/** A click this close to the left edge, in pixels, folds or unfolds the lane. */
const FOLD_WIDTH = 24;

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

/** @param {Outline} outline */
export function zoomToSelection(outline) {
  const arrow = selectedArrow(outline);
  if (arrow) {
    const flight = Math.abs(arrow.arrived - arrow.sent);
    show(outline, Math.min(arrow.sent, arrow.arrived) - flight, 3 * flight);
  }
  const area = geometry.selection(outline);
  if (area && area.to > area.from) show(outline, area.from, area.to - area.from);
}

/** @param {number[]} numbers from, to, first lane, end lane */
const rangeOf = (numbers) => numbers.map(Math.round).join();

/** Whether the pointer has moved since it was last pressed. The click that follows is then none. */
let dragged = false;

/**
 * Reports the pointer's moves from a press until its release.
 * @param {PointerEvent} press
 * @param {(point: import("#ui/canvas").Point) => void} onDrag
 */
export function trackDrag(press, onDrag) {
  if (press.button !== 0) return;
  const target = /** @type {HTMLElement} */ (press.currentTarget);
  const listening = new AbortController();
  const { signal } = listening;
  dragged = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    const distance = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    dragged ||= distance >= MIN_DRAG;
    if (dragged) onDrag(pointOf(event));
  };
  target.setPointerCapture(press.pointerId);
  target.addEventListener("pointermove", move, { signal });
  target.addEventListener("lostpointercapture", () => listening.abort(), { signal });
}

/**
 * Makes a click handler that ignores the end of a drag and the second click of a double-click.
 * @param {(point: import("#ui/canvas").Point) => void} action
 */
export const onSingleClick = (action) => (/** @type {MouseEvent} */ event) => {
  if (!dragged && event.detail < 2) action(pointOf(event));
};

/**
 * The canvas's event handlers, and the timeline's keyboard shortcuts.
 * @param {Scene} scene
 * @param {import("#timeline/arrows").Line[]} arrows
 * @param {{current: number | undefined}} pointer the x coordinate of the pointer
 * @param {(lane: number) => void} fold
 */
export function gestures(scene, arrows, pointer, fold) {
  const lanes = scene.places.length;
  /** @param {{x: number, y: number}} point */
  const click = (point) => {
    const arrow = point.x >= GUTTER && arrowAt(arrows, point);
    if (arrow) return update({ arrow: encodeArrow(arrow) });
    const picked = pick(scene, point);
    if (!picked) return update({ range: "", arrow: "" });
    const { place, time, slice } = picked;
    if (point.x < FOLD_WIDTH) return fold(place.index);
    if (point.x < GUTTER)
      return update({ thread: place.lane.id === state.thread ? "" : place.lane.id });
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
    trackDrag(event, drag);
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
  const zoomIn = () => zoom(scene, KEY_ZOOM, pointer.current);
  const zoomOut = () => zoom(scene, 1 / KEY_ZOOM, pointer.current);
  const [panLeft, panRight] = [-KEY_PAN, KEY_PAN].map((screens) => () => pan(scene, screens));
  return {
    shortcuts: {
      ...{ w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut },
      ...{ a: panLeft, arrowleft: panLeft, d: panRight, arrowright: panRight },
      f: () => zoomToSelection(scene.outline),
      0: () => update({ time: "" }),
      r: () => update({ range: rangeOf([scene.from, scene.to, 0, lanes]) }),
    },
    handlers: {
      onPointerDown,
      onClick: onSingleClick(click),
      onWheel,
      onPointerMove: (/** @type {PointerEvent} */ event) => (pointer.current = pointOf(event).x),
      onPointerLeave: () => (pointer.current = undefined),
    },
  };
}
