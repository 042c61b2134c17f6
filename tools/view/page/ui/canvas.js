// A canvas that fills its box, and what the drawings on it share.

import { INK } from "#colours";
import { html } from "#html";
import { shortened } from "#names";
import { hideTip, showTip } from "#ui/tooltip";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {{width: number, height: number}} Size */
/** @typedef {{x: number, y: number} & Size} Point a place on a canvas of some size */

/**
 * A colour of the current theme.
 * @param {string} name
 */
export const themed = (name) =>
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
 *   draw: (pen: Pen, size: Size) => void,
 *   tip?: (point: Point) => import("#ui/tooltip").Tip | undefined,
 * } & import("preact").JSX.HTMLAttributes<HTMLCanvasElement>} props
 */
export function Canvas({ label, draw, tip, ...rest }) {
  const ref = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const size = useSize(ref);
  useLayoutEffect(() => {
    const pen = ref.current?.getContext("2d");
    if (!pen || !size.width || !size.height) return;
    pen.canvas.width = Math.round(size.width * devicePixelRatio);
    pen.canvas.height = Math.round(size.height * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${themed("sans")}`;
    pen.textBaseline = "middle";
    draw(pen, size);
  });
  /** @param {MouseEvent} event */
  const hover = (event) => showTip(event, event.buttons ? undefined : tip?.(pointOf(event)));
  return html`<canvas ref=${ref} role="img" aria-label=${label} onMouseMove=${hover}
    onMouseLeave=${hideTip} onBlur=${hideTip} ...${rest} />`;
}

/** @type {Map<string, number>} */
const widths = new Map();

/**
 * The longest form of a name that fits in `room` pixels.
 * @param {Pen} pen
 * @param {string} name
 * @param {number} room
 */
export function fitted(pen, name, room) {
  const { forms, last } = shortened(name);
  for (const form of forms) {
    if (!widths.has(form)) widths.set(form, pen.measureText(form).width);
    if ((widths.get(form) ?? 0) <= room) return form;
  }
  const letters = Math.floor((last.length * room) / (widths.get(last) ?? 1)) - 2;
  return letters < 2 ? "" : `${last.slice(0, letters)}…`;
}

/**
 * Writes a name into a coloured box, if there is room.
 * @param {Pen} pen
 * @param {string} name
 * @param {number} x
 * @param {number} middle
 * @param {number} width
 */
export function labelBox(pen, name, x, middle, width) {
  if (width < 24) return;
  pen.fillStyle = INK;
  pen.fillText(fitted(pen, name, width - 8), x + 4, middle + 0.5);
}

/**
 * Fills with diagonal stripes.
 * @param {Pen} pen
 * @param {string} colour
 */
export function hatching(pen, colour) {
  const tile = new OffscreenCanvas(6, 6);
  const tilePen = tile.getContext("2d");
  if (!tilePen) return colour;
  tilePen.strokeStyle = colour;
  tilePen.lineWidth = 1.3;
  tilePen.stroke(new Path2D("M-1 1L1 -1M-1 7L7 -1M5 7L7 5"));
  return pen.createPattern(tile, "repeat") ?? colour;
}
