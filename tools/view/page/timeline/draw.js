// Draws the timeline, from the back to the front.

import * as format from "#format";
import { ticks } from "#maths";
import { visible } from "#names";
import { state } from "#state";
import { drawArrows, heightAt } from "#timeline/arrows";
import { END, FIELDS, IDLE, seek, START } from "#timeline/marks";
import {
  GUTTER,
  ROW,
  RULER,
  selection,
  shows,
  STRIP,
  timeAt,
  topOf,
  TRACK,
  xOf,
} from "#timeline/scene";
import { SlicePainter } from "#timeline/slices";
import { fitted, hatching, themed } from "#ui/canvas";

/** @import {Pen} from "#ui/canvas" */
/** @import {Place, Scene} from "#timeline/scene" */

/** The rows of each lane in the layer of waits. */
export const [WAITS, PATH] = [0, 1];

/**
 * Fills the time of a row's slices with the current style, at a height that may depend on their
 * middle. Slices that cover less than `least` pixels are left out.
 * @type {(pen: Pen, scene: Scene, row: Float64Array | undefined, y: number | ((time: number) => number), height: number, least?: number) => void}
 */
function fillSpans(pen, scene, row, y, height, least = 0) {
  if (!row) return;
  let taken = 0;
  for (let at = seek(row, scene.from); row[at + START] <= scene.to; at += FIELDS) {
    const left = Math.max(GUTTER, xOf(scene, row[at + START]));
    const width = Math.min(scene.width, xOf(scene, row[at + END] - row[at + IDLE])) - left;
    if (width < least || left + width < taken) continue;
    const top = typeof y === "number" ? y : y(timeAt(scene, left + width / 2));
    pen.fillRect(left, top, Math.max(0.5, width), height);
    taken = left + Math.max(0.5, width);
  }
}

/** @type {(pen: Pen, scene: Scene, samples: import("#timeline/marks").Sample[], y: number) => void} */
function drawCounter(pen, scene, samples, y) {
  const seen = samples.filter(
    ({ time }, i) => time <= scene.to && (samples[i + 1]?.time ?? Infinity) >= scene.from,
  );
  if (seen.length === 0) return;
  const low = seen.reduce((least, { min }) => Math.min(least, min), 0);
  const high = seen.reduce((most, { max }) => Math.max(most, max), low);
  const yOf = (/** @type {number} */ value) =>
    y + TRACK - 2 - ((value - low) / (high - low || 1)) * (TRACK - 6);
  const line = new Path2D();
  seen.forEach(({ time, min, max, last }, i) => {
    const x = Math.max(GUTTER, xOf(scene, time));
    for (const value of [min, max, last]) line.lineTo(x, yOf(value));
    line.lineTo(i + 1 < seen.length ? xOf(scene, seen[i + 1].time) : scene.width, yOf(last));
  });
  pen.strokeStyle = pen.fillStyle = themed("accent");
  pen.stroke(line);
  line.lineTo(scene.width, yOf(0));
  line.lineTo(Math.max(GUTTER, xOf(scene, seen[0].time)), yOf(0));
  pen.globalAlpha = 0.18;
  pen.fill(line);
  pen.globalAlpha = 1;
  pen.fillStyle = themed("muted");
  pen.fillText(format.number(high), GUTTER + 4, y + 9);
}

/** @type {(pen: Pen, scene: Scene) => void} */
function drawLanes(pen, scene) {
  const painter = new SlicePainter(pen, scene);
  const stripes = hatching(pen, "#14181f45");
  const [waiting, path, paused] = ["waiting", "path", "muted"].map(themed);
  for (const place of scene.shown) {
    const [marks, overlay] = [scene.calls, scene.overlay].map((all) => all?.lanes.get(place.index));
    const y = topOf(scene, place) + STRIP;
    const nested = place.rows > 1;
    marks?.slices.forEach((row, depth) =>
      painter.paint(row, y + (nested ? depth * ROW : 0), nested),
    );
    marks?.counters.slice(0, place.tracks).forEach((samples, track) => {
      drawCounter(pen, scene, samples, y + place.rows * ROW + track * TRACK);
    });
    pen.fillStyle = paused;
    fillSpans(pen, scene, marks?.pauses, y, ROW - 1);
    if (shows("waits")) {
      const innermost = (/** @type {number} */ time) =>
        heightAt(scene, place.index, time) - ROW / 2;
      pen.fillStyle = stripes;
      fillSpans(pen, scene, overlay?.slices[WAITS], innermost, ROW - 1, 4);
      pen.fillStyle = waiting;
      fillSpans(pen, scene, overlay?.slices[WAITS], y - 3, 3);
    }
    pen.fillStyle = path;
    if (shows("path")) fillSpans(pen, scene, overlay?.slices[PATH], y - 5, 4);
  }
}

/** @type {(pen: Pen, scene: Scene, place: Place) => void} */
function drawName(pen, scene, place) {
  const [{ lane }, y] = [place, topOf(scene, place)];
  pen.fillStyle = themed(lane.id === state.thread ? "selected" : "surface");
  pen.fillRect(0, y, GUTTER - 1, place.height);
  pen.fillStyle = themed("line");
  pen.fillRect(0, y + place.height - 1, scene.width, 1);
  const middle = y + STRIP + ROW / 2 - 1;
  pen.fillStyle = themed("text");
  pen.fillText(lane.id, 24, middle);
  pen.fillStyle = themed("muted");
  pen.fillText(place.rows > 1 ? "▾" : "▸", 10, middle);
  const x = 30 + pen.measureText(lane.id).width;
  pen.fillText(fitted(pen, visible(lane.name), GUTTER - x - 6), x, middle);
  lane.counters.slice(0, place.tracks).forEach((name, track) => {
    const top = y + STRIP + place.rows * ROW + track * TRACK;
    pen.fillText(fitted(pen, name, GUTTER - 30), 24, top + TRACK / 2, GUTTER - 30);
  });
}

/** @param {Scene} scene */
const ticksOf = (scene) => ticks(scene.from, scene.to, (scene.width - GUTTER) / 110, 1);

/** @type {(pen: Pen, scene: Scene) => void} */
function drawRuler(pen, scene) {
  pen.fillStyle = themed("surface");
  pen.fillRect(0, 0, scene.width, RULER);
  pen.fillStyle = themed("line");
  pen.fillRect(0, RULER - 1, scene.width, 1);
  const { step, values } = ticksOf(scene);
  for (const time of values) pen.fillRect(Math.round(xOf(scene, time)), 6, 1, RULER - 6);
  pen.fillStyle = themed("muted");
  pen.fillText(`${format.time(scene.to - scene.from)} on screen`, 10, RULER / 2);
  for (const time of values) {
    pen.fillText(format.moment(time, step, scene.to), xOf(scene, time) + 5, RULER / 2);
  }
}

/** @type {(pen: Pen, scene: Scene) => void} */
function drawSelection(pen, scene) {
  const area = selection(scene.outline);
  if (!area || area.to < scene.from || area.from > scene.to) return;
  const left = Math.max(GUTTER, xOf(scene, area.from));
  const width = Math.min(scene.width, xOf(scene, area.to)) - left;
  const last = scene.places[area.end - 1];
  const top = Math.max(RULER, topOf(scene, scene.places[area.first]));
  const bottom = Math.max(RULER, topOf(scene, last) + last.height);
  pen.fillStyle = themed("accent");
  for (const x of [left, left + width]) pen.fillRect(x - 0.75, 0, 1.5, bottom);
  pen.globalAlpha = 0.2;
  pen.fillRect(left, 0, width, RULER);
  pen.fillRect(left, top, width, bottom - top);
  pen.globalAlpha = 1;
}

/** @type {(pen: Pen, scene: Scene, arrows: import("#timeline/arrows").Line[], height: number) => void} */
export function draw(pen, scene, arrows, height) {
  pen.fillStyle = themed("sunken");
  for (const time of ticksOf(scene).values)
    pen.fillRect(Math.round(xOf(scene, time)), 0, 1, height);
  drawLanes(pen, scene);
  drawArrows(pen, arrows);
  for (const place of scene.shown) drawName(pen, scene, place);
  pen.fillStyle = themed("line");
  pen.fillRect(GUTTER - 1, 0, 1, height);
  drawRuler(pen, scene);
  drawSelection(pen, scene);
}
