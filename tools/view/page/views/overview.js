// The run's facts, warnings and findings.

import { groupColour } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { visible } from "#names";
import { amount, isTimed, profile, run, wholeProfile } from "#run";
import { state } from "#state";
import { Facts, Link, Loading, Panel, Swatch } from "#ui/parts";
import { tipped } from "#ui/tooltip";
import { profileTable } from "#views/functions";

const HOTTEST = 10;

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

/** @param {Problem[]} problems */
function warnings(problems) {
  const item = (/** @type {Problem} */ { kind, text }) =>
    html`<li><span class="tag ${kind}">${kind}</span><span>${visible(text)}</span></li>`;
  return html`<${Panel} title="Warnings" class="warnings">
    <ul class="sentences">${problems.map(item)}</ul>
  <//>`;
}

function findings() {
  const waits = part("waits");
  const all = [...run.findings, ...(waits?.findings ?? [])];
  const item = (/** @type {Finding} */ { topic, text, evidence }) =>
    html`<li><${Link} to=${{ thread: "", ...evidence }}>
      <span class="tag">${topic}</span><span>${visible(text)}</span><span class="more">Show →</span>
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
  for (const row of rows.filter(isTimed)) {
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
      ...${tipped(() => ({ title, rows: [["Exclusive", amount(value)]] }))} />`;
  const item = (/** @type {typeof parts[0]} */ { title, colour, value }) =>
    html`<li><${Swatch} colour=${colour} />${title}
      <span class="muted">${format.percent(value / total)}</span></li>`;
  return html`<${Panel} title="By group">
    <div class="padded"><div class="stack">${parts.map(segment)}</div></div>
    <ul class="legend" aria-label="Groups">${parts.slice(0, 12).map(item)}</ul>
  <//>`;
}

export function Overview() {
  const [whole, figures, problems] = [wholeProfile(), profile(), part("problems")];
  if (!whole || !figures || !problems) return html`<${Loading} />`;
  const all = html`<${Link} to=${{ view: "functions" }}>All functions →<//>`;
  const title = `Hottest functions${state.thread && ` on thread ${state.thread}`}`;
  return html`<div class="overview">
    ${tiles(whole)}
    <div class="column">
      ${problems.length > 0 && warnings(problems)} ${findings()}
      <${Panel} title=${title} aside=${all}>${profileTable(figures, "Hottest functions", HOTTEST)}<//>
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
