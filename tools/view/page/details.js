// The side panel about the selected function.

import { colourOf } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { shortened, visible } from "#names";
import { amount, functionNamed, functionOf, isTimed, profile, run, scope } from "#run";
import { state, update } from "#state";
import { Facts, Link, Name, Swatch } from "#ui/parts";

/** The most rows in a list. */
const LISTED = 30;

const ELSEWHERE = { nodes: "Nodes", tree: "Call tree", timeline: "Timeline", source: "Source" };

/**
 * @param {string} title
 * @param {(Cost & {name: string, of?: string})[]} items
 */
function list(title, items) {
  if (items.length === 0) return null;
  const shown = items.toSorted((a, b) => b.inclusive - a.inclusive).slice(0, LISTED);
  const item = (/** @type {typeof items[0]} */ { name, of = name, calls, inclusive }) =>
    html`<li><${Link} to=${{ fn: of }}>
      <${Name} name=${name} of=${of} />
      <span class="muted">${format.count(calls)}×</span><span>${amount(inclusive)}</span>
    <//></li>`;
  const more = items.length - LISTED;
  return html`<h3>${title}</h3>
    <ul aria-label=${title}>${shown.map(item)}</ul>
    ${more > 0 && html`<p class="muted">and ${format.plural(more, "smaller one")}</p>`}`;
}

/**
 * @param {Profile} figures
 * @param {Row} row
 */
function about({ total, edges }, row) {
  const withShare = (/** @type {number} */ value) =>
    html`${amount(value)} <span class="muted">${isTimed(row) && format.percent(value / total)}</span>`;
  /** @type {(own: "caller" | "callee", other: "caller" | "callee") => Parameters<typeof list>[1]} */
  const neighbours = (own, other) =>
    edges
      .filter((edge) => edge[own] === row.function)
      .map((edge) => ({ ...edge, name: run.functions[edge[other]].name }));
  const instantiations = row.children.map((one) => ({
    ...one,
    name: one.name ?? "",
    of: state.fn,
  }));
  return html`<h3>${scope()}</h3>
    <${Facts} rows=${[
      ["Exclusive", withShare(row.exclusive)],
      ["Inclusive", withShare(row.inclusive)],
      ["Calls", format.count(row.calls)],
      row.per_call !== null && ["Per call", amount(row.per_call)],
      !!row.range && ["Shortest call", amount(row.range[0])],
      !!row.range && ["Longest call", amount(row.range[1])],
      ["Group", run.functions[row.function].group],
    ]} />
    ${list("Instantiations", instantiations)}
    ${list("Callers", neighbours("callee", "caller"))}
    ${list("Callees", neighbours("caller", "callee"))}`;
}

export function Details() {
  const [name, figures] = [state.fn, profile()];
  const known = functionNamed(name);
  const row = figures?.rows.find((one) => functionOf(one) === name);
  const link = (/** @type {string[]} */ [view, title]) =>
    view !== state.view && html`<${Link} class="button" to=${{ view, file: "" }}>${title}<//>`;
  const absent = html`<p class="muted">No timer of this name ran${state.thread && " on this thread"}.</p>`;
  return html`<aside aria-label="Selected function">
    <header>
      <${Swatch} colour=${colourOf(name)} />
      <h2>${shortened(name).last}</h2>
      <button class="icon" aria-label="Close" onClick=${() => update({ fn: "" })}>×</button>
    </header>
    <code class="full">${visible(name)}</code>
    ${known?.file && html`<p class="muted place">${format.place(known)}</p>`}
    <div class="links">${Object.entries(ELSEWHERE).map(link)}</div>
    ${figures && (row ? about(figures, row) : absent)}
  </aside>`;
}
