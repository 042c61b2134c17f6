// Finds what is under the pointer in the timeline, and describes it.

import * as format from "#format";
import { threadTitle } from "#run";
import { arrowAt } from "#timeline/arrows";
import { PATH, WAITS } from "#timeline/draw";
import { sliceAt } from "#timeline/marks";
import * as geometry from "#timeline/scene";

const { GUTTER, ROW, RULER, STRIP, TRACK } = geometry;

/** @import {Scene} from "#timeline/scene" */
/** @import {Tip} from "#ui/tooltip" */

const PAUSES = [
  "The profiler wrote its buffer",
  "Events were dropped to keep within the size limit",
];

/**
 * @param {Scene} scene
 * @param {{x: number, y: number}} point
 */
export function pick(scene, { x, y }) {
  const place = scene.places[geometry.laneAt(scene.places, y - RULER + scene.scroll)];
  const down = y - geometry.topOf(scene, place) - STRIP;
  if (y < RULER || down + STRIP > place.height) return undefined;
  const [time, slack] = [geometry.timeAt(scene, x), 2 * geometry.pixelOf(scene)];
  const marks = x < GUTTER ? undefined : scene.calls?.lanes.get(place.index);
  const row = Math.floor(down / ROW);
  const rows = marks?.slices ?? [];
  const innermost = () => rows.map((one) => sliceAt(one, time)).findLast(Boolean);
  const slice = place.rows === 1 && row === 0 ? innermost() : sliceAt(rows[row], time, slack);
  const track = Math.floor((down - place.rows * ROW) / TRACK);
  return { place, time, marks, track, slice: row < place.rows ? slice : undefined };
}

/**
 * @param {Outline} outline
 * @param {import("#timeline/marks").Arrow} arrow
 * @returns {{title: string, rows: string[][]}}
 */
export function describeArrow({ lanes }, arrow) {
  const ends = `from ${lanes[arrow.sender].id} to ${lanes[arrow.receiver].id}`;
  const delay = format.time(arrow.arrived - arrow.sent);
  if (arrow.tag === null) return { title: `Hand-off ${ends}`, rows: [["Taken up after", delay]] };
  return {
    title: `Message ${ends}`,
    rows: [
      ["Size", format.bytes(arrow.bytes)],
      ["Tag", String(arrow.tag)],
      ["In flight", delay],
    ],
  };
}

/**
 * Sentences on any pause, wait or critical path at the picked time.
 * @param {Scene} scene
 * @param {NonNullable<ReturnType<typeof pick>>} picked
 */
function remarks(scene, { place, time, marks }) {
  const overlay = scene.overlay?.lanes.get(place.index)?.slices ?? [];
  const [wait, pause] = [sliceAt(overlay[WAITS], time), sliceAt(marks?.pauses, time)];
  const cause = wait && scene.waits?.kinds[wait.kind];
  // A lane is its own partner where the trace does not say who ended the wait.
  const isKnown = cause && cause.partner !== place.index;
  const partner = isKnown ? ` for ${scene.outline.lanes[cause.partner]?.id}` : "";
  return [
    pause && `${PAUSES[pause.kind]}: ${format.time(pause.end - pause.start)}.`,
    cause && `Waits${partner}: ${cause.name}, ${format.time(wait.end - wait.start)}.`,
    sliceAt(overlay[PATH], time) && "On the critical path.",
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {Scene} scene
 * @param {import("#timeline/arrows").Line[]} arrows
 * @param {{x: number, y: number}} point
 * @returns {Tip | undefined}
 */
export function tipAt(scene, arrows, point) {
  const picked = pick(scene, point);
  if (!picked) return undefined;
  const { place, time, marks, track, slice } = picked;
  const title = threadTitle(place.lane);
  if (point.x < GUTTER) return { title, note: place.lane.host };
  const arrow = arrowAt(arrows, point);
  if (arrow) return describeArrow(scene.outline, arrow);
  const sample = marks?.counters[track]?.findLast((one) => one.time <= time);
  if (sample && track < place.tracks) {
    return { title: place.lane.counters[track], rows: [["Value", format.number(sample.last)]] };
  }
  const note = remarks(scene, picked);
  if (!slice) return note ? { title, note } : undefined;
  const { name } = geometry.labelOf(scene.outline, slice.kind);
  return {
    title: slice.count === 1 ? name : `${format.count(slice.count)} calls, mostly of ${name}`,
    rows: [
      ["Duration", format.time(slice.end - slice.start)],
      ["Start", format.moment(slice.start, geometry.pixelOf(scene))],
      ["Thread", title],
    ],
    note,
  };
}
