// How many threads have each value.

import * as format from "#format";
import { html } from "#html";
import { largest } from "#maths";
import { tipped } from "#ui/tooltip";

const BINS = 40;
const NAMED = 6;

/**
 * @param {{
 *   items: {name: string, value: number}[],
 *   colour: string,
 *   show: (value: number) => string,
 * }} props
 */
export function Histogram({ items, colour, show }) {
  const high = largest(items, ({ value }) => value);
  const low = high - largest(items, ({ value }) => high - value);
  const step = (high - low) / BINS;
  const bins = Array.from({ length: step ? BINS : 1 }, () => /** @type {string[]} */ ([]));
  for (const { name, value } of items) {
    bins[Math.min(bins.length - 1, Math.floor((value - low) / (step || 1)))].push(name);
  }
  const most = largest(bins, (bin) => bin.length);
  /** @type {(names: string[], index: number) => unknown} */
  const bar = (names, index) => {
    const title = `${show(low + index * step)} to ${show(low + (index + 1) * step)}`;
    const note = names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ", …" : "");
    const height = `max(2px, ${(names.length / most) * 100}%)`;
    return html`<li aria-label=${`${title}: ${names.length}`}
      ...${tipped(() => ({ title, rows: [["Threads", format.count(names.length)]], note }))}>
      ${names.length > 0 && html`<i style=${{ height, background: colour }}><b>${names.length}</b></i>`}
    </li>`;
  };
  return html`<figure class="histogram">
    <ol aria-label="Histogram">${bins.map(bar)}</ol>
    <figcaption>
      ${[0, 1, 2, 3, 4].map((i) => html`<span>${show(low + ((high - low) * i) / 4)}</span>`)}
    </figcaption>
  </figure>`;
}
