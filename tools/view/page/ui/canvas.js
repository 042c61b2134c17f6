// A canvas that fills its parent element, and helpers for drawing on it.

import { LABEL_COLOUR } from "#colours";
import { html } from "#html";
import { shortName } from "#names";
import { hideTip, showTip } from "#ui/tooltip";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {{width: number, height: number}} Size */
/** @typedef {{x: number, y: number} & Size} Point a place on a canvas of some size */

/**
 * A colour of the current theme.
 * @param {string} name
 */
export const themeColour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * The size of an element, kept up to date.
 * @param {{current: HTMLElement | null}} ref
 */
export function useSize(ref) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return undefined;
    const measure = () => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

/**
 * @param {MouseEvent} event
 * @returns {Point}
 */
export function pointOf({ currentTarget, clientX, clientY }) {
  const { left, top, width, height } = /** @type {Element} */ (
    currentTarget
  ).getBoundingClientRect();
  return { x: clientX - left, y: clientY - top, width, height };
}

/**
 * Shows a tooltip at a place on the canvas that a key was pressed in.
 * @param {KeyboardEvent} event
 * @param {(size: Size) => {x: number, y: number}} placeIn
 * @param {import("#ui/tooltip").Tip | undefined} tip
 */
export function showTipAt(event, placeIn, tip) {
  const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
  const { x, y } = placeIn(box);
  showTip({ clientX: box.left + x, clientY: box.top + y }, tip);
}

/**
 * @param {{
 *   label: string,
 *   draw: (ctx: Context, size: Size) => void,
 *   tip?: (point: Point) => import("#ui/tooltip").Tip | undefined,
 * } & import("preact").JSX.HTMLAttributes<HTMLCanvasElement>} props
 */
export function Canvas({ label, draw, tip, ...rest }) {
  const ref = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const size = useSize(ref);
  useLayoutEffect(() => {
    const ctx = ref.current?.getContext("2d");
    if (!ctx || !size.width || !size.height) return;
    ctx.canvas.width = Math.round(size.width * devicePixelRatio);
    ctx.canvas.height = Math.round(size.height * devicePixelRatio);
    ctx.scale(devicePixelRatio, devicePixelRatio);
    ctx.font = `11px ${themeColour("sans")}`;
    ctx.textBaseline = "middle";
    draw(ctx, size);
  });
  /** @param {MouseEvent} event */
  const hover = (event) => showTip(event, event.buttons ? undefined : tip?.(pointOf(event)));
  return html`<canvas ref=${ref} role="img" aria-label=${label} onMouseMove=${hover}
    onMouseLeave=${hideTip} onBlur=${hideTip} ...${rest} />`;
}

const MIN_LABEL_WIDTH = 24;

/** @type {Map<string, number>} */
const textWidths = new Map();

/** @type {(ctx: Context, text: string) => number} */
function widthOf(ctx, text) {
  if (!textWidths.has(text)) textWidths.set(text, ctx.measureText(text).width);
  return textWidths.get(text) ?? 0;
}

/**
 * The start of `text` and an ellipsis in about `room` pixels, or "" if too little would be left.
 * @type {(ctx: Context, text: string, room: number) => string}
 */
function truncate(ctx, text, room) {
  const letters = Math.floor((text.length * room) / widthOf(ctx, text)) - 2;
  return letters >= 2 ? `${text.slice(0, letters)}…` : "";
}

/**
 * The longest form of a name that fits in `room` pixels.
 * @param {Context} ctx
 * @param {string} name
 * @param {number} room
 * @param {string} of the function of an instantiation, which is shown if the types do not fit
 * @returns {string}
 */
export function fitName(ctx, name, room, of = name) {
  const [path, head, tail] = shortName(name);
  const whole = [path + head + tail, head + tail].find((form) => widthOf(ctx, form) <= room);
  if (whole !== undefined) return whole;
  const start = tail && truncate(ctx, head, room - widthOf(ctx, tail));
  if (start) return start + tail;
  return of === name ? truncate(ctx, head + tail, room) : fitName(ctx, of, room);
}

/**
 * Writes a name into a coloured box, if there is room.
 * @param {Context} ctx
 * @param {string} name
 * @param {number} x
 * @param {number} middle
 * @param {number} width
 * @param {string} [of] see `fitName`
 */
export function labelBox(ctx, name, x, middle, width, of) {
  if (width < MIN_LABEL_WIDTH) return;
  ctx.fillStyle = LABEL_COLOUR;
  ctx.fillText(fitName(ctx, name, width - 8, of), x + 4, middle + 0.5);
}

/**
 * A fill style of diagonal stripes.
 * @param {Context} ctx
 * @param {string} colour
 */
export function hatching(ctx, colour) {
  const tile = new OffscreenCanvas(6, 6);
  const tileContext = tile.getContext("2d");
  if (!tileContext) return colour;
  tileContext.strokeStyle = colour;
  tileContext.lineWidth = 1.3;
  tileContext.stroke(new Path2D("M-1 1L1 -1M-1 7L7 -1M5 7L7 5"));
  return ctx.createPattern(tile, "repeat") ?? colour;
}
