// Lines over the number of workers, which is on a logarithmic axis.

import { html } from "#html";
import { largest, ticks } from "#maths";
import { withTooltip } from "#ui/tooltip";

const [WIDTH, HEIGHT] = [420, 250];
const [LEFT, RIGHT, TOP, BOTTOM] = [64, 400, 16, 210];

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour
 * @property {number[]} values one for each number of workers
 * @property {boolean} [ideal] whether it is a guide, and drawn dashed
 */

/**
 * @param {{
 *   label: string,
 *   noun: string,
 *   workers: number[],
 *   series: Series[],
 *   show: (value: number) => string,
 * }} props
 */
export function Plot({ label, noun, workers, series, show }) {
  const high = largest(series, ({ values }) => largest(values, (value) => value)) * 1.05 || 1;
  const span = Math.log(workers[workers.length - 1] / workers[0]) || 1;
  const x = (/** @type {number} */ i) =>
    LEFT + (Math.log(workers[i] / workers[0]) / span) * (RIGHT - LEFT);
  const y = (/** @type {number} */ value) => BOTTOM - (value / high) * (BOTTOM - TOP);
  const gridLine = (/** @type {number} */ value) =>
    html`<line x1=${LEFT} x2=${RIGHT} y1=${y(value)} y2=${y(value)} />
      <text x=${LEFT - 10} y=${y(value) + 4} text-anchor="end">${show(value)}</text>`;
  const line = (/** @type {Series} */ { name, colour, values, ideal }) => {
    /** @type {(value: number, i: number) => unknown} */
    const point = (value, i) =>
      html`<circle cx=${x(i)} cy=${y(value)} r="4.5" style=${{ fill: colour }}
        ...${withTooltip(() => ({ title: name, rows: [[`${workers[i]} ${noun}`, show(value)]] }))} />`;
    return html`<polyline class=${ideal ? "ideal" : ""} style=${{ stroke: colour }}
        points=${values.map((value, i) => `${x(i)},${y(value)}`).join(" ")} />
      ${!ideal && values.map(point)}`;
  };
  return html`<svg class="plot" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label=${label}>
    ${ticks(0, high, 5).values.map(gridLine)}
    ${workers.map((count, i) => html`<text x=${x(i)} y=${BOTTOM + 17} text-anchor="middle">${count}</text>`)}
    <text x=${(LEFT + RIGHT) / 2} y=${HEIGHT - 6} text-anchor="middle">${noun}</text>
    ${series.map(line)}
  </svg>`;
}
