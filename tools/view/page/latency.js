// The side panel's histogram of the lengths of a function's calls, and its slowest calls.

import { colourOf } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { largest, sum } from "#maths";
import { printable, shortName } from "#names";
import { functionNamed, run } from "#run";
import { state } from "#state";
import { withTooltip } from "#ui/tooltip";
import { around } from "#ui/waiters";
import { Facts, Link, Name } from "#ui/widgets";

/** The most bars. Beyond that, neighbouring buckets share one. */
const MAX_BARS = 48;

/**
 * The number of a bucket. Each doubling of the length has four, of equal width.
 * @param {number} from
 */
function bucketAt(from) {
  const power = Math.floor(Math.log2(from) + 1e-9);
  return from < 1 ? -1 : 4 * power + Math.round((from / 2 ** power - 1) * 4);
}

/** @param {Latency["histogram"]} buckets */
function histogram(buckets) {
  const [first, last] = [buckets[0], buckets[buckets.length - 1]];
  const span = bucketAt(last[0]) - bucketAt(first[0]) + 1;
  const merged = Math.ceil(span / MAX_BARS);
  const bars = Array.from({ length: Math.ceil(span / merged) }, (_, i) =>
    buckets.filter(([from]) => Math.floor((bucketAt(from) - bucketAt(first[0])) / merged) === i),
  );
  const callsIn = (/** @type {typeof buckets} */ some) => sum(some, (bucket) => bucket[2]);
  const [most, background] = [largest(bars, callsIn), colourOf(state.fn)];
  const bar = (/** @type {typeof buckets} */ some) => {
    if (some.length === 0) return html`<li />`;
    const title = `${format.time(some[0][0])} to ${format.time(some[some.length - 1][1])}`;
    const calls = callsIn(some);
    const rows = [
      ["Calls", `${format.count(calls)} (${format.percent(calls / callsIn(buckets))})`],
    ];
    return html`<li aria-label=${`${title}: ${format.plural(calls, "call")}`}
      ...${withTooltip(() => ({ title, rows }))}>
      <i style=${{ height: `max(3px, ${(calls / most) * 100}%)`, background }} />
    </li>`;
  };
  return html`<figure class="lengths">
    <ol aria-label="Lengths of calls">${bars.map(bar)}</ol>
    <figcaption><span>${format.time(first[0])}</span><span>${format.time(last[1])}</span></figcaption>
  </figure>`;
}

/** @type {(call: SlowCall, index: number) => unknown} */
function slowCall(call, index) {
  const outline = part("timeline");
  const start = call.started - (outline?.origin ?? NaN);
  const to = { view: "timeline", thread: call.thread, range: "" };
  const spent = (/** @type {SlowCall["parts"][0]} */ [time, calls, name]) => {
    const figures = html`<span class="muted">${calls !== null && `${format.count(calls)}×`}</span>
      <span>${format.time(time)}</span>`;
    const row = html`<${Name} name=${name} plain=${!functionNamed(name)} />${figures}`;
    return html`<li>${functionNamed(name) ? html`<${Link} to=${{ fn: name }}>${row}<//>` : html`<div>${row}</div>`}</li>`;
  };
  const callers = call.callers.map((name) => shortName(name).slice(1).join(""));
  return html`<details key=${`${state.fn} ${index}`} open=${index === 0}>
    <summary>
      <b>${format.time(call.elapsed)}</b>${" "}
      ${call.ending !== "completed" && html`<span class="tag">${call.ending}</span> `}
      <span class="muted">at ${format.time(Math.round(call.since_start))} on ${call.thread}</span>
    </summary>
    <${Facts} rows=${[
      ...call.fields.map((field) => field.map(printable)),
      callers.length > 0 && ["Under", callers.join(" › ")],
      call.suspended > 0 && ["Suspended", format.time(call.suspended)],
    ]} />
    <ul aria-label="Spent in">${call.parts.map(spent)}</ul>
    ${outline && html`<${Link} to=${{ ...to, time: around([start, start + call.elapsed]) }}>Show it in the timeline<//>`}
  </details>`;
}

/** The sections about the selected function's single calls, if any was timed. */
export function latency() {
  const all = part("slowest");
  if (all === undefined || part("timeline") === undefined) return html`<p aria-busy="true" />`;
  const own = all?.find(({ name }) => name === state.fn);
  if (!own) return null;
  const where = run.location_count > 1 ? ", all threads" : "";
  const percentile = (/** @type {string} */ title, /** @type {number} */ i) =>
    own.percentiles[i] !== null && [title, format.time(own.percentiles[i])];
  return html`${
    own.histogram.length > 0 &&
    html`<section>
        <h3>Lengths of calls${where}</h3>
        ${histogram(own.histogram)}
        <${Facts} rows=${["Median", "p90", "p99"].map(percentile)} />
        ${own.slowest.some((call) => call.suspended > 0) && html`<p class="muted">These include the time for which a call was suspended.</p>`}
        ${own.percentiles[0] === null && html`<p class="muted">Only some calls were timed, and those are no fair sample.</p>`}
      </section>`
  }
    ${
      (own.slowest.length > 0 || own.note) &&
      html`<section class="slowest" aria-label="Slowest calls">
        <h3>Slowest calls${where}</h3>
        ${own.note && html`<p class="muted">${printable(own.note)}</p>`} ${own.slowest.map(slowCall)}
      </section>`
    }`;
}
