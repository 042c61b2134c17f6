// The answer of `tau summary`, with the run's facts and warnings.

import { colourOfUse } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { printable } from "#names";
import { metric, problems, profile, run, thread, wholeProfile } from "#run";
import { exactly, state } from "#state";
import { Facts, Link, Loading, Panel, Swatch } from "#ui/widgets";
import { withTooltip } from "#ui/tooltip";
import { useScroll } from "#ui/scroll";
import { profileTable } from "#views/functions";
import { useRef } from "preact/hooks";

/** How many functions the overview lists. */
const MAX_FUNCTIONS = 10;

/** @param {number} share */
const roughly = (share) => (share < 0.001 ? "< 0.1%" : `≈ ${format.percent(share)}`);

/**
 * @param {Profile} whole
 * @param {RunSummary} verdict
 */
function tiles({ rows }, { peak_memory }) {
  /** @type {[string, string | false][]} */
  const all = [
    ["Wall time", run.wall !== null && format.time(run.wall)],
    ["Processes", format.count(run.processes)],
    ["Threads", format.count(run.thread_count)],
    ["Functions", format.count(rows.length)],
    ["Calls", format.count(sum(rows, (row) => row.calls))],
    ["Peak memory", peak_memory !== null && format.inUnit(peak_memory, "bytes")],
    ["Overhead", run.overhead === null ? "not measured" : roughly(run.overhead)],
  ];
  const tile = (/** @type {typeof all[0]} */ [label, value]) =>
    value && html`<div><dt>${label}</dt><dd>${value}</dd></div>`;
  return html`<dl class="tiles">${all.map(tile)}</dl>`;
}

function warnings() {
  const item = (/** @type {Problem} */ { kind, text }) =>
    html`<li><span class="tag ${kind}">${kind}</span><span>${printable(text)}</span></li>`;
  return html`<${Panel} title="Warnings" class="warnings">
    <ul class="sentences">${problems.map(item)}</ul>
  <//>`;
}

/** @param {string[]} sentences */
function ending(sentences) {
  return html`<${Panel} title="This run did not end normally" class="warnings">
    <ul class="sentences" aria-label="Ending">
      ${sentences.map((text) => html`<li>${printable(text)}</li>`)}
    </ul>
  <//>`;
}

/** @param {RunSummary} verdict */
function advice({ advice, no_advice, notes }) {
  const [all, { name }] = [advice[metric()] ?? [], run.metrics[metric()]];
  const item = (/** @type {Fix} */ { topic, text, evidence, saving, place }) =>
    html`<li><${Link} to=${exactly({ metric: name, ...evidence })}>
      <span>
        <b>${topic}: ${saving}</b> <span class="muted">${printable(place)}</span><br />${printable(text)}
      </span>
      <span class="more">Show →</span>
    <//></li>`;
  const nothing = metric() === 0 ? no_advice : `Nothing stands out in ${name}.`;
  return html`<${Panel} title="What to fix">
    <ul class="sentences" aria-label="What to fix">
      ${all.map(item)} ${all.length === 0 && html`<li>${printable(nothing ?? "")}</li>`}
      ${notes.map((note) => html`<li class="muted">${printable(note)}</li>`)}
    </ul>
  <//>`;
}

/** @param {RunSummary} verdict */
function wallTime({ time, time_title }) {
  const segment = (/** @type {typeof time[0]} */ [title, length, share]) =>
    html`<i style=${{ width: `${share * 100}%`, background: colourOfUse(title) }}
      ...${withTooltip(() => ({ title, rows: [["Time", format.time(length)]] }))} />`;
  const item = (/** @type {typeof time[0]} */ [title, , share]) =>
    html`<li><${Swatch} colour=${colourOfUse(title)} />${title}
      <span class="muted">${format.percent(share)}</span></li>`;
  return html`<${Panel} title=${time_title}>
    <div class="padded"><div class="stack">${time.map(segment)}</div></div>
    <ul class="legend" aria-label="Wall time">${time.map(item)}</ul>
  <//>`;
}

/** @param {RunSummary} verdict */
function efficiency({ efficiencies }) {
  const item = (/** @type {typeof efficiencies[0]} */ [name, depth, value]) =>
    html`<li style=${{ paddingLeft: `${depth * 18}px` }}><b>${value.toFixed(2)}</b> ${name}</li>`;
  return html`<${Panel} title="Efficiency, each the product of those below it">
    <div class="padded"><ul aria-label="Efficiency">${efficiencies.map(item)}</ul></div>
  <//>`;
}

export function Overview() {
  const [whole, figures, verdict] = [wholeProfile(), profile(), part("summary")];
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const { onScroll } = useScroll(ref, "Overview", Boolean(whole && figures && verdict));
  if (!whole || !figures || !verdict) return html`<${Loading} />`;
  const all = html`<${Link} to=${{ view: "functions" }}>All functions →<//>`;
  const title = `Hottest functions${thread() < 0 ? "" : ` on thread ${state.thread}`}`;
  return html`<div class="overview" ref=${ref} onScroll=${onScroll}>
    ${tiles(whole, verdict)}
    <div class="column">
      ${verdict.ending.length > 0 && ending(verdict.ending)} ${advice(verdict)}
      ${problems.length > 0 && warnings()}
      <${Panel} title=${title} aside=${all}>${profileTable(figures, "Hottest functions", MAX_FUNCTIONS)}<//>
    </div>
    <div class="column">
      ${verdict.time.length > 0 && wallTime(verdict)}
      ${verdict.efficiencies.length > 0 && efficiency(verdict)}
      <${Panel} title="Run">
        <div class="padded">
          <${Facts} rows=${[["Run", run.id], ...run.facts]} />
          ${
            run.metadata.length > 0 &&
            html`<details>
            <summary>All metadata of the first process</summary>
            <${Facts} rows=${run.metadata} />
          </details>`
          }
        </div>
      <//>
    </div>
  </div>`;
}
