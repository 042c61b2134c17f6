// The page's only tooltip. It appears at the pointer, or at the item chosen with the keyboard.

import { html } from "#html";
import { printable } from "#names";
import { render } from "preact";

/** @typedef {{title: string, rows?: (string[] | false)[], note?: string}} Tip */

const element = document.body.appendChild(document.createElement("div"));
element.id = "tooltip";
element.role = "status";
element.hidden = true;

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {Tip | undefined} tip
 */
export function showTip({ clientX, clientY }, tip) {
  element.hidden = !tip;
  if (!tip) return;
  const rows = (tip.rows ?? []).filter((row) => row !== false);
  render(
    html`<strong>${printable(tip.title)}</strong>
      <dl>${rows.map(([label, value]) => html`<dt>${label}</dt><dd>${value}</dd>`)}</dl>
      ${tip.note && html`<p>${tip.note}</p>`}`,
    element,
  );
  const { offsetWidth: width, offsetHeight: height } = element;
  const x = clientX + width + 24 > innerWidth ? clientX - width - 12 : clientX + 14;
  const y = clientY + height + 24 > innerHeight ? clientY - height - 12 : clientY + 14;
  element.style.translate = `${Math.max(4, x)}px ${Math.max(4, y)}px`;
}

export function hideTip() {
  element.hidden = true;
}

/**
 * The properties that give an element a tooltip.
 * @param {() => Tip} tip
 */
export function withTooltip(tip) {
  return {
    onPointerMove: (/** @type {PointerEvent} */ event) => showTip(event, tip()),
    onPointerLeave: hideTip,
  };
}
