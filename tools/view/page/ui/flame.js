// A tree as nested boxes: a flame graph, or upside down an icicle.

import { html } from "#html";
import { largest, sum } from "#maths";
import { matches } from "#search";
import { state, update } from "#state";
import { Canvas, labelBox, pointOf, showTipAt, themeColour, useSize } from "#ui/canvas";
import { useScroll } from "#ui/scroll";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

/** @import {Context, Point, Size} from "#ui/canvas" */

/** The smallest and largest height of a row, and the padding around the canvas, in pixels. */
const [MIN_ROW, MAX_ROW, PADDING] = [21, 30, 12];
/** Browsers limit the height of a canvas. Deeper boxes are reached by zooming. */
const MAX_DEPTH = 300;
/** Boxes with less than this share of the width are not laid out. */
const MIN_SHARE = 1 / 4000;

/**
 * @typedef {object} Frame
 * @property {number} id
 * @property {string} name
 * @property {string} function the function of the timer that it is, or that it ran in
 * @property {boolean} [native] whether it is a sampled frame and not a timer
 * @property {number} value its width, with its children
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

/** @typedef {{frame: Frame, depth: number, left: number, width: number}} Box its `left` and `width` are shares of the full width */

/**
 * @template {Frame} F
 * @typedef {object} Options
 * @property {string} label
 * @property {F[]} frames by id, the root first
 * @property {boolean} rootAtBottom whether the root is at the bottom
 * @property {(frame: F) => string} colour
 * @property {(frame: F) => import("#ui/tooltip").Tip} tip
 */

/**
 * @template {Frame} F
 * @param {Options<F>} options
 */
export const flameGraph = (options) => html`<${Flame} ...${options} />`;

/** @param {Frame} frame */
const nativeName = (frame) => (frame.native ? frame.name : "");

/** @param {Frame} frame */
export const isSelected = (frame) =>
  frame.function === state.fn && nativeName(frame) === state.frame;

/** @param {Frame | undefined} frame */
export const select = (frame) =>
  update({ fn: frame?.function ?? "", frame: frame ? nativeName(frame) : "" });

/**
 * Links nodes, which come parents first, into frames. If there are several roots, as when TAU cut
 * its call paths short, `above` makes a common root for them.
 * @template {{parent: number | null}} Node
 * @template {{name: string, function: string, value: number}} Extra
 * @param {Node[]} nodes
 * @param {(node: Node) => Extra} describe
 * @param {(roots: Node[]) => Node} above
 */
export function framesOf(nodes, describe, above) {
  /** @typedef {Extra & {id: number, parent: Linked | undefined, children: Linked[]}} Linked */
  /** @type {Linked[]} */
  const frames = [];
  const add = (/** @type {Node} */ node, /** @type {number} */ parent) => {
    const frame = { ...describe(node), id: frames.length, parent: frames[parent], children: [] };
    frame.parent?.children.push(frame);
    frames.push(frame);
  };
  const roots = nodes.filter((node) => node.parent === null);
  if (roots.length > 1) add(above(roots), -1);
  const shift = frames.length;
  for (const node of nodes) add(node, (node.parent ?? -1) + shift);
  return frames;
}

/**
 * The boxes of `focus` and all below it, under its nearest ancestors at full width.
 * @param {Frame} focus
 */
function layOut(focus) {
  const path = [focus];
  for (let up = focus.parent; up && path.length < MAX_DEPTH / 2; up = up.parent) path.unshift(up);
  /** @type {Box[]} */
  const boxes = path.map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
  for (let i = boxes.length - 1; i < boxes.length && boxes[i].depth < MAX_DEPTH; i++) {
    const { frame, depth, width } = boxes[i];
    // Rounded figures can add up to more than their parent.
    const whole = Math.max(
      frame.value,
      sum(frame.children, (child) => child.value),
    );
    let left = boxes[i].left;
    for (const child of frame.children.toSorted((a, b) => b.value - a.value)) {
      const share = (width * child.value) / whole;
      if (share >= MIN_SHARE) boxes.push({ frame: child, depth: depth + 1, left, width: share });
      left += share;
    }
  }
  return boxes;
}

/**
 * The box that an arrow key leads to.
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {"parent" | "child" | 1 | -1} way
 */
function neighbour(boxes, from, way) {
  if (way === "parent") return boxes.find(({ frame }) => frame === from.frame.parent);
  if (way === "child") return boxes.find(({ frame }) => frame.parent === from.frame);
  const next = boxes[boxes.indexOf(from) + way];
  return next?.depth === from.depth ? next : undefined;
}

/** @param {Options<Frame>} options */
function Flame({ label, frames, rootAtBottom, colour, tip }) {
  const focus = frames[Number(state.root)] ?? frames[0];
  const boxes = useMemo(() => layOut(focus), [focus]);
  const [cursor, setCursor] = useState(focus);
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const room = useSize(scroller).height - 2 * PADDING;
  const rows = largest(boxes, (box) => box.depth) + 1;
  const row = Math.max(MIN_ROW, Math.min(MAX_ROW, Math.floor(room / rows)));
  useLayoutEffect(
    () => scroller.current?.scrollTo(0, rootAtBottom ? rows * row : 0),
    [rootAtBottom, rows, row],
  );
  const { onScroll } = useScroll(scroller, label, room > 0);

  /** @type {(box: Box, size: Size) => {x: number, y: number, w: number}} */
  const place = ({ left, width, depth }, size) => ({
    x: left * size.width,
    y: (rootAtBottom ? rows - 1 - depth : depth) * row,
    w: Math.max(0.5, width * size.width - 1),
  });
  /** @type {(ctx: Context, size: Size) => void} */
  const draw = (ctx, size) => {
    ctx.strokeStyle = themeColour("text");
    ctx.lineWidth = 2;
    for (const box of boxes) {
      const [{ x, y, w }, { frame }] = [place(box, size), box];
      ctx.globalAlpha = matches(frame.name) ? 1 : 0.25;
      ctx.beginPath();
      ctx.roundRect(x, y, w, row - 1, 2);
      ctx.fillStyle = colour(frame);
      ctx.fill();
      labelBox(ctx, frame.name, x + 1, y + (row - 1) / 2, w);
      if (isSelected(frame)) ctx.strokeRect(x + 1, y + 1, w - 2, row - 3);
    }
  };
  /** @param {Point} point */
  const frameAt = (point) =>
    boxes.find((box) => {
      const { x, y, w } = place(box, point);
      return point.x >= x && point.x <= x + w + 1 && point.y >= y && point.y < y + row;
    })?.frame;
  const choose = (/** @type {Frame | undefined} */ frame) => {
    setCursor(frame ?? focus);
    select(frame);
  };
  const zoom = (/** @type {Frame} */ frame) => update({ root: frame.id ? String(frame.id) : "" });
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    /** @type {Record<string, Parameters<typeof neighbour>[2]>} */
    const ways = {
      ArrowUp: rootAtBottom ? "child" : "parent",
      ArrowDown: rootAtBottom ? "parent" : "child",
      ArrowLeft: -1,
      ArrowRight: 1,
    };
    const selected = boxes.filter((box) => isSelected(box.frame));
    const from = selected.find((box) => box.frame.id === cursor.id) ?? selected[0] ?? boxes[0];
    if (event.key === "Enter") zoom(from.frame);
    if (!ways[event.key]) return;
    event.preventDefault();
    const box = neighbour(boxes, from, ways[event.key]) ?? from;
    choose(box.frame);
    showTipAt(event, (size) => place(box, size), tip(box.frame));
  };
  /** @param {Point} point */
  const tipAt = (point) => {
    const frame = frameAt(point);
    return frame && tip(frame);
  };
  const onClick = (/** @type {MouseEvent} */ event) => {
    if (event.detail < 2) choose(frameAt(pointOf(event)));
  };
  const onDblClick = () => zoom(cursor);
  return html`<div class="flame ${rootAtBottom ? "root-at-bottom" : ""}" ref=${scroller}
    onScroll=${onScroll}>
    <${Canvas} label=${label} tabindex="0" style=${{ height: `${rows * row}px` }} tip=${tipAt}
      ...${{ draw, onClick, onDblClick, onKeyDown }} />
  </div>`;
}

/** Says how to zoom in, or offers to zoom out. */
export function ZoomHint() {
  return state.root
    ? html`<button class="button" onClick=${() => update({ root: "" })}>Show everything</button>`
    : html`<span class="muted hint">Double-click a box to zoom in</span>`;
}
