// Sizes over time, each as a line of steps.

import * as format from "#format";
import { html } from "#html";
import { clamp, largest, ticks } from "#maths";
import { Canvas, themeColour } from "#ui/canvas";

/** @import {Context, Point, Size} from "#ui/canvas" */

/** The margins around the plot, in pixels. */
const [LEFT, RIGHT, TOP, BOTTOM] = [76, 28, 8, 22];

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {string} colour the name of one of the theme's
 * @property {number[]} sizes one for each step
 */

/**
 * The first line has its area filled.
 * @param {{label: string, lines: Line[], step: number, peakAt: number}} props
 */
export function History({ label, lines, step, peakAt }) {
  const count = lines[0].sizes.length;
  const length = count * step || 1;
  const high = largest(lines, ({ sizes }) => largest(sizes, Number)) * 1.05 || 1;
  const unit = 1024 ** Math.floor(Math.log2(high) / 10);
  /** @type {(ctx: Context, size: Size) => void} */
  const draw = (ctx, { width, height }) => {
    const x = (/** @type {number} */ time) => LEFT + (time / length) * (width - LEFT - RIGHT);
    const y = (/** @type {number} */ size) => TOP + (1 - size / high) * (height - TOP - BOTTOM);
    ctx.textAlign = "right";
    for (const size of ticks(0, high / unit, height / 30, 1 / unit).values) {
      ctx.fillStyle = themeColour("line");
      ctx.fillRect(LEFT, Math.round(y(size * unit)), x(length) - LEFT, 1);
      ctx.fillStyle = themeColour("muted");
      ctx.fillText(format.bytes(size * unit), LEFT - 8, y(size * unit));
    }
    ctx.textAlign = "center";
    for (const time of ticks(0, length, width / 110, 1).values) {
      ctx.fillText(format.time(time), x(time), height - BOTTOM / 2);
    }
    ctx.lineWidth = 1.5;
    lines.forEach(({ colour, sizes }, index) => {
      const path = new Path2D();
      sizes.forEach((size, i) => [i, i + 1].forEach((at) => path.lineTo(x(at * step), y(size))));
      ctx.strokeStyle = ctx.fillStyle = themeColour(colour);
      ctx.stroke(path);
      if (index > 0) return;
      [length, 0].forEach((time) => path.lineTo(x(time), y(0)));
      ctx.globalAlpha = 0.2;
      ctx.fill(path);
      ctx.globalAlpha = 1;
    });
    ctx.setLineDash([3, 3]);
    ctx.lineWidth = 1;
    ctx.strokeStyle = themeColour("text");
    ctx.stroke(new Path2D(`M${x(Math.min(peakAt, length))} ${TOP}V${y(0)}`));
  };
  /** @param {Point} point */
  const tip = ({ x, width }) => {
    const index = clamp(Math.floor(((x - LEFT) / (width - LEFT - RIGHT)) * count), 0, count - 1);
    return {
      title: `${format.time(Math.round(index * step))} to ${format.time(Math.round((index + 1) * step))}`,
      rows: lines.map(({ name, sizes }) => [name, format.bytes(sizes[index] ?? 0)]),
      note: "The largest sizes in that time. The dashed line is the peak.",
    };
  };
  return html`<div class="drawing"><${Canvas} ...${{ label, draw, tip }} /></div>`;
}
