// The run's facts, warnings and findings.

import { groupColour } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { printable } from "#names";
import { amount, countsInTotal, problems, profile, run, thread, wholeProfile } from "#run";
import { exactly, state } from "#state";
import { Facts, Link, Loading, Panel, Swatch } from "#ui/widgets";
import { withTooltip } from "#ui/tooltip";
import { useScroll } from "#ui/scroll";
import { profileTable } from "#views/functions";
import { useRef } from "preact/hooks";

/** How many functions and groups the overview lists. */
const [MAX_FUNCTIONS, MAX_GROUPS] = [10, 12];

/** @param {number} share */
const roughly = (share) => (share < 0.001 ? "< 0.1%" : `≈ ${format.percent(share)}`);

/** @param {Profile} whole */
function tiles({ rows }) {
  /** @type {[string, string | false][]} */
  const all = [
    ["Wall time", run.wall !== null && format.time(run.wall)],
    ["Processes", format.count(run.processes)],
    ["Threads", format.count(run.thread_count)],
    ["Functions", format.count(rows.length)],
    ["Calls", format.count(sum(rows, (row) => row.calls))],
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

function findings() {
  const waits = part("waits");
  const all = [...run.findings, ...(waits?.findings ?? [])];
  const item = (/** @type {Finding} */ { topic, text, evidence }) =>
    html`<li><${Link} to=${exactly({ metric: run.metrics[0].name, ...evidence })}>
      <span class="tag">${topic}</span><span>${printable(text)}</span><span class="more">Show →</span>
    <//></li>`;
  return html`<${Panel} title="Findings">
    <ul class="sentences" aria-label="Findings">
      ${all.map(item)}
      ${waits === undefined && html`<li class="muted" aria-busy="true">Looking for waits…</li>`}
      ${all.length === 0 && waits !== undefined && html`<li class="muted">Nothing stands out in this run.</li>`}
    </ul>
  <//>`;
}

/** @param {Profile} figures */
function groups({ rows, total }) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const row of rows.filter(countsInTotal)) {
    const { group } = run.functions[row.function];
    sums.set(group, (sums.get(group) ?? 0) + row.exclusive);
  }
  const parts = Array.from(sums, ([title, value]) => ({
    title,
    colour: groupColour(title),
    value,
  }));
  parts.sort((a, b) => b.value - a.value);
  const segment = (/** @type {typeof parts[0]} */ { title, colour, value }) =>
    html`<i style=${{ width: `${(value / total) * 100}%`, background: colour }}
      ...${withTooltip(() => ({ title, rows: [["Exclusive", amount(value)]] }))} />`;
  const item = (/** @type {typeof parts[0]} */ { title, colour, value }) =>
    html`<li><${Swatch} colour=${colour} />${title}
      <span class="muted">${format.percent(value / total)}</span></li>`;
  return html`<${Panel} title="By group">
    <div class="padded"><div class="stack">${parts.map(segment)}</div></div>
    <ul class="legend" aria-label="Groups">${parts.slice(0, MAX_GROUPS).map(item)}</ul>
  <//>`;
}

export function Overview() {
  const [whole, figures] = [wholeProfile(), profile()];
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const { onScroll } = useScroll(
    ref,
    "Overview",
    Boolean(whole && figures && part("waits") !== undefined),
  );
  if (!whole || !figures) return html`<${Loading} />`;
  const all = html`<${Link} to=${{ view: "functions" }}>All functions →<//>`;
  const title = `Hottest functions${thread() < 0 ? "" : ` on thread ${state.thread}`}`;
  return html`<div class="overview" ref=${ref} onScroll=${onScroll}>
    ${tiles(whole)}
    <div class="column">
      ${problems.length > 0 && warnings()} ${findings()}
      <${Panel} title=${title} aside=${all}>${profileTable(figures, "Hottest functions", MAX_FUNCTIONS)}<//>
    </div>
    <div class="column">
      ${groups(figures)}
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
