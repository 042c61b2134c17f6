// Draws the timeline, from the back to the front.

import * as format from "#format";
import { ticks } from "#maths";
import { printable } from "#names";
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
import { fitName, hatching, themeColour } from "#ui/canvas";

/** @import {Context} from "#ui/canvas" */
/** @import {Place, Scene} from "#timeline/scene" */

/** The indexes of each lane's two rows in the layer of waits. */
export const [WAITS, PATH] = [0, 1];

/**
 * Fills a rectangle in the current style for each slice of a row. `y` may be a function of the time
 * at the slice's middle. Slices that cover less than `least` pixels are left out.
 * @type {(ctx: Context, scene: Scene, row: Float64Array | undefined, y: number | ((time: number) => number), height: number, least?: number) => void}
 */
function fillSpans(ctx, scene, row, y, height, least = 0) {
  if (!row) return;
  let filledUpTo = 0;
  for (let at = seek(row, scene.from); row[at + START] <= scene.to; at += FIELDS) {
    const left = Math.max(GUTTER, xOf(scene, row[at + START]));
    const width = Math.min(scene.width, xOf(scene, row[at + END] - row[at + IDLE])) - left;
    if (width < least || left + width < filledUpTo) continue;
    const top = typeof y === "number" ? y : y(timeAt(scene, left + width / 2));
    ctx.fillRect(left, top, Math.max(0.5, width), height);
    filledUpTo = left + Math.max(0.5, width);
  }
}

/** @type {(ctx: Context, scene: Scene, samples: import("#timeline/marks").Sample[], y: number) => void} */
function drawCounter(ctx, scene, samples, y) {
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
  ctx.strokeStyle = ctx.fillStyle = themeColour("accent");
  ctx.stroke(line);
  line.lineTo(scene.width, yOf(0));
  line.lineTo(Math.max(GUTTER, xOf(scene, seen[0].time)), yOf(0));
  ctx.globalAlpha = 0.18;
  ctx.fill(line);
  ctx.globalAlpha = 1;
  ctx.fillStyle = themeColour("muted");
  ctx.fillText(format.number(high), GUTTER + 4, y + 9);
}

/** @type {(ctx: Context, scene: Scene) => void} */
function drawLanes(ctx, scene) {
  const painter = new SlicePainter(ctx, scene);
  const stripes = hatching(ctx, "#14181f45");
  const [waiting, path, paused] = ["waiting", "path", "muted"].map(themeColour);
  for (const place of scene.shown) {
    const [marks, overlay] = [scene.calls, scene.overlay].map((all) => all?.lanes.get(place.index));
    const y = topOf(scene, place) + STRIP;
    const nested = place.rows > 1;
    marks?.slices.forEach((row, depth) =>
      painter.paint(row, y + (nested ? depth * ROW : 0), nested),
    );
    marks?.counters.slice(0, place.tracks).forEach((samples, track) => {
      drawCounter(ctx, scene, samples, y + place.rows * ROW + track * TRACK);
    });
    ctx.fillStyle = paused;
    fillSpans(ctx, scene, marks?.pauses, y, ROW - 1);
    if (shows("waits")) {
      const innermost = (/** @type {number} */ time) =>
        heightAt(scene, place.index, time) - ROW / 2;
      ctx.fillStyle = stripes;
      fillSpans(ctx, scene, overlay?.slices[WAITS], innermost, ROW - 1, 4);
      ctx.fillStyle = waiting;
      fillSpans(ctx, scene, overlay?.slices[WAITS], y - 3, 3);
    }
    ctx.fillStyle = path;
    if (shows("path")) fillSpans(ctx, scene, overlay?.slices[PATH], y - 5, 4);
  }
}

/** @type {(ctx: Context, scene: Scene, place: Place) => void} */
function drawName(ctx, scene, place) {
  const [{ lane }, y] = [place, topOf(scene, place)];
  ctx.fillStyle = themeColour(lane.id === state.thread ? "selected" : "surface");
  ctx.fillRect(0, y, GUTTER - 1, place.height);
  ctx.fillStyle = themeColour("line");
  ctx.fillRect(0, y + place.height - 1, scene.width, 1);
  const middle = y + STRIP + ROW / 2 - 1;
  ctx.fillStyle = themeColour("text");
  ctx.fillText(lane.id, 24, middle);
  ctx.fillStyle = themeColour("muted");
  ctx.fillText(place.rows > 1 ? "▾" : "▸", 10, middle);
  const x = 30 + ctx.measureText(lane.id).width;
  ctx.fillText(fitName(ctx, printable(lane.name), GUTTER - x - 6), x, middle);
  lane.counters.slice(0, place.tracks).forEach((name, track) => {
    const top = y + STRIP + place.rows * ROW + track * TRACK;
    ctx.fillText(fitName(ctx, name, GUTTER - 30), 24, top + TRACK / 2, GUTTER - 30);
  });
}

/** @param {Scene} scene */
const ticksOf = (scene) => ticks(scene.from, scene.to, (scene.width - GUTTER) / 110, 1);

/** @type {(ctx: Context, scene: Scene) => void} */
function drawRuler(ctx, scene) {
  ctx.fillStyle = themeColour("surface");
  ctx.fillRect(0, 0, scene.width, RULER);
  ctx.fillStyle = themeColour("line");
  ctx.fillRect(0, RULER - 1, scene.width, 1);
  const { step, values } = ticksOf(scene);
  for (const time of values) ctx.fillRect(Math.round(xOf(scene, time)), 6, 1, RULER - 6);
  ctx.fillStyle = themeColour("muted");
  ctx.fillText(`${format.time(scene.to - scene.from)} on screen`, 10, RULER / 2);
  for (const time of values) {
    ctx.fillText(format.moment(time, step, scene.to), xOf(scene, time) + 5, RULER / 2);
  }
}

/** @type {(ctx: Context, scene: Scene) => void} */
function drawSelection(ctx, scene) {
  const area = selection(scene.outline);
  if (!area || area.to < scene.from || area.from > scene.to) return;
  const left = Math.max(GUTTER, xOf(scene, area.from));
  const width = Math.min(scene.width, xOf(scene, area.to)) - left;
  const last = scene.places[area.end - 1];
  const top = Math.max(RULER, topOf(scene, scene.places[area.first]));
  const bottom = Math.max(RULER, topOf(scene, last) + last.height);
  ctx.fillStyle = themeColour("accent");
  for (const x of [left, left + width]) ctx.fillRect(x - 0.75, 0, 1.5, bottom);
  ctx.globalAlpha = 0.2;
  ctx.fillRect(left, 0, width, RULER);
  ctx.fillRect(left, top, width, bottom - top);
  ctx.globalAlpha = 1;
}

/** @type {(ctx: Context, scene: Scene, arrows: import("#timeline/arrows").Line[], height: number) => void} */
export function draw(ctx, scene, arrows, height) {
  ctx.fillStyle = themeColour("sunken");
  for (const time of ticksOf(scene).values)
    ctx.fillRect(Math.round(xOf(scene, time)), 0, 1, height);
  drawLanes(ctx, scene);
  drawArrows(ctx, arrows);
  for (const place of scene.shown) drawName(ctx, scene, place);
  ctx.fillStyle = themeColour("line");
  ctx.fillRect(GUTTER - 1, 0, 1, height);
  drawRuler(ctx, scene);
  drawSelection(ctx, scene);
}
