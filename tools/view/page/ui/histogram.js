// A histogram of a value over the threads.

import * as format from "#format";
import { html } from "#html";
import { largest } from "#maths";
import { withTooltip } from "#ui/tooltip";

const BINS = 40;
/** How many threads a bar's tooltip names. */
const MAX_NAMED = 6;

/** @typedef {{name: string, value: number}} Item */
/** @typedef {{low: number, high: number, items: Item[]}} Bucket */

/**
 * Sorts items into bins of equal width, or into one bin if all have the same value.
 * @param {Item[]} items
 * @returns {Bucket[]}
 */
export function binsOf(items) {
  const low = items.reduce((least, { value }) => Math.min(least, value), Infinity);
  const high = items.reduce((most, { value }) => Math.max(most, value), low);
  const step = (high - low) / BINS;
  const bins = Array.from({ length: step > 0 ? BINS : 1 }, (_, i) => ({
    low: low + i * step,
    high: low + (i + 1) * step,
    items: /** @type {Item[]} */ ([]),
  }));
  for (const item of items) {
    bins[step > 0 ? Math.min(BINS - 1, Math.floor((item.value - low) / step)) : 0].items.push(item);
  }
  return bins;
}

/**
 * @param {{
 *   bins: Bucket[],
 *   selected: Bucket | undefined,
 *   colour: string,
 *   show: (value: number) => string,
 *   onSelect: (index: number) => void,
 * }} props
 */
export function Histogram({ bins, selected, colour, show, onSelect }) {
  const [low, high] = [bins[0].low, bins[bins.length - 1].high];
  const most = largest(bins, (bin) => bin.items.length);
  /** @type {(bin: Bucket, index: number) => unknown} */
  const bar = (bin, index) => {
    const count = bin.items.length;
    if (count === 0) return html`<li />`;
    const title = `${show(bin.low)} to ${show(bin.high)}`;
    const names = bin.items.slice(0, MAX_NAMED).map(({ name }) => name);
    const note = names.join(", ") + (count > MAX_NAMED ? ", …" : "");
    const height = `max(2px, ${(count / most) * 100}%)`;
    return html`<li><button aria-label=${`${title}: ${format.plural(count, "thread")}`}
      aria-pressed=${bin === selected} onClick=${() => onSelect(index)}
      ...${withTooltip(() => ({ title, rows: [["Threads", format.count(count)]], note }))}>
      <i style=${{ height, background: colour }}><b>${count}</b></i>
    </button></li>`;
  };
  const labels = high > low ? [0, 0.25, 0.5, 0.75, 1] : [0];
  return html`<figure class="histogram">
    <ol aria-label="Histogram">${bins.map(bar)}</ol>
    <figcaption>${labels.map((at) => html`<span>${show(low + (high - low) * at)}</span>`)}</figcaption>
  </figure>`;
}
