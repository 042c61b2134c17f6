// A grid of coloured cells, for any number of rows and columns.

import { heat } from "#colours";
import { html } from "#html";
import { clamp } from "#maths";
import { Canvas, fitName, pointOf, showTipAt, themeColour } from "#ui/canvas";
import { useState } from "preact/hooks";

/** @import {Context, Point, Size} from "#ui/canvas" */

const TOP = 40;
const MARGIN = 16;

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {number} count
 * @property {(index: number) => string} label
 * @property {number} [selected]
 */

/**
 * @typedef {object} Options
 * @property {string} label
 * @property {Axis} rows
 * @property {Axis} columns
 * @property {(visit: (row: number, column: number, share: number) => void) => void} forEach
 *   visits the cells that hold something
 * @property {(row: number, column: number) => import("#ui/tooltip").Tip} tip
 * @property {(row: number, column: number) => void} onSelect
 * @property {number} gutter the width of the rows' labels
 * @property {boolean} [square]
 * @property {(row: number, column: number) => string} [text] written in cells that have room
 */

/** @param {Options} options */
export const heatMap = (options) => html`<${HeatMap} ...${options} />`;

/**
 * The size of a cell.
 * @param {Options} options
 * @param {Size} size
 */
function cellSize({ rows, columns, gutter, square }, { width, height }) {
  const w = Math.min(96, (width - gutter - MARGIN) / columns.count);
  const h = Math.min(square ? 96 : 24, (height - TOP - MARGIN) / rows.count);
  return square ? { w: Math.min(w, h), h: Math.min(w, h) } : { w, h };
}

/**
 * Where several cells share a pixel, the largest value is drawn, so that no outlier is lost.
 * @param {Context} ctx
 * @param {Options} options
 * @param {{w: number, h: number}} cell
 */
function drawCells(ctx, { rows, columns, gutter, forEach, text }, { w, h }) {
  const across = Math.max(1, Math.floor(columns.count * Math.min(1, w)));
  const down = Math.max(1, Math.floor(rows.count * Math.min(1, h)));
  const shares = new Float32Array(across * down).fill(-1);
  forEach((row, column, share) => {
    const at =
      Math.floor((row * down) / rows.count) * across +
      Math.floor((column * across) / columns.count);
    shares[at] = Math.max(shares[at], share);
  });
  const [dx, dy] = [(w * columns.count) / across, (h * rows.count) / down];
  const [gapX, gapY] = [Number(w > 8), Number(h > 8)];
  const none = themeColour("sunken");
  ctx.textAlign = "center";
  // A large grid is mostly empty, and has no gaps to leave between its cells.
  const isSolid = gapX + gapY === 0;
  ctx.fillStyle = none;
  if (isSolid) ctx.fillRect(gutter, TOP, Math.round(across * dx), Math.round(down * dy));
  shares.forEach((share, at) => {
    if (share < 0 && isSolid) return;
    const [row, column] = [Math.floor(at / across), at % across];
    const [x, y] = [Math.round(column * dx), Math.round(row * dy)];
    const [right, bottom] = [Math.round((column + 1) * dx), Math.round((row + 1) * dy)];
    ctx.fillStyle = share < 0 ? none : heat(share);
    ctx.fillRect(gutter + x, TOP + y, right - x - gapX, bottom - y - gapY);
    if (text && share >= 0 && w >= 56 && h >= 14) {
      ctx.fillStyle = share > 0.55 ? "#111" : "#fff";
      ctx.fillText(text(row, column), gutter + x + w / 2, TOP + y + h / 2, w - 6);
    }
  });
}

/**
 * @param {Context} ctx
 * @param {Options} options
 * @param {{w: number, h: number}} cell
 */
function drawAxes(ctx, { rows, columns, gutter }, { w, h }) {
  ctx.fillStyle = themeColour("muted");
  ctx.textAlign = "center";
  ctx.fillText(columns.title, gutter + (w * columns.count) / 2, 12);
  const room = ctx.measureText(columns.label(columns.count - 1)).width + 20;
  for (let i = 0; i < columns.count; i += Math.ceil(room / w)) {
    ctx.fillText(columns.label(i), gutter + (i + 0.5) * w, TOP - 10);
  }
  ctx.textAlign = "right";
  ctx.fillText(rows.title, gutter - 8, 12);
  ctx.fillStyle = themeColour("text");
  for (let i = 0; i < rows.count; i += Math.ceil(13 / h)) {
    ctx.fillText(fitName(ctx, rows.label(i), gutter - 16), gutter - 8, TOP + (i + 0.5) * h);
  }
  ctx.strokeStyle = themeColour("text");
  const [row, column] = [rows.selected ?? -1, columns.selected ?? -1];
  if (row >= 0) ctx.strokeRect(gutter - 0.5, TOP + row * h - 0.5, w * columns.count, h);
  if (column >= 0) ctx.strokeRect(gutter + column * w - 0.5, TOP - 0.5, w, h * rows.count);
}

/** @param {Options} options */
function HeatMap(options) {
  const { rows, columns, gutter } = options;
  const [cursor, setCursor] = useState([0, -1]);
  /**
   * @param {Context} ctx
   * @param {Size} size
   */
  const draw = (ctx, size) => {
    const cell = cellSize(options, size);
    if (cell.w <= 0 || cell.h <= 0) return;
    drawCells(ctx, options, cell);
    drawAxes(ctx, options, cell);
  };
  /** @param {Point} point */
  const cellAt = (point) => {
    const { w, h } = cellSize(options, point);
    const [row, column] = [Math.floor((point.y - TOP) / h), Math.floor((point.x - gutter) / w)];
    const inside = row >= 0 && row < rows.count && column >= 0 && column < columns.count;
    return inside ? { row, column } : undefined;
  };
  /** @param {Point} point */
  const tip = (point) => {
    const cell = cellAt(point);
    return cell && options.tip(cell.row, cell.column);
  };
  /** @param {MouseEvent} event */
  const onClick = (event) => {
    const cell = cellAt(pointOf(event));
    if (cell) options.onSelect(cell.row, cell.column);
  };
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    /** @type {Record<string, number[]>} */
    const steps = {
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      Enter: [0, 0],
    };
    const step = steps[event.key];
    if (!step) return;
    event.preventDefault();
    const row = clamp(cursor[0] + step[0], 0, rows.count - 1);
    const column = clamp(cursor[1] + step[1], 0, columns.count - 1);
    setCursor([row, column]);
    if (event.key === "Enter") options.onSelect(row, column);
    /** @param {Size} size */
    const middle = (size) => {
      const { w, h } = cellSize(options, size);
      return { x: gutter + (column + 0.5) * w, y: TOP + (row + 0.5) * h };
    };
    showTipAt(event, middle, options.tip(row, column));
  };
  return html`<div class="drawing">
    <${Canvas} label=${options.label} tabindex="0" ...${{ draw, tip, onClick, onKeyDown }} />
  </div>`;
}
