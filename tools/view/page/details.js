// The side panel, which describes the selected function or native frame.

import { colourOf } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { latency } from "#latency";
import { sum } from "#maths";
import { printable, shortName } from "#names";
import { amount, countsInTotal, functionNamed, functionOf, metric } from "#run";
import { amountText, callsText, partInScope, profile, run, scope, thread } from "#run";
import { state, update } from "#state";
import { Facts, Link, Loading, Name, Swatch } from "#ui/widgets";
import { VIEWS } from "#views/index";
import { sizeIn } from "#views/memory";
import { selectedFrame } from "#views/samples";

/** The most rows in a list of callers, callees or instantiations. */
const MAX_ROWS = 30;

/**
 * @param {string} title
 * @param {(Cost & {name: string, of?: string, callee?: number, most_calls?: number})[]} items
 */
function list(title, items) {
  if (items.length === 0) return null;
  const shown = items.toSorted((a, b) => b.inclusive - a.inclusive).slice(0, MAX_ROWS);
  const item = (/** @type {typeof items[0]} */ one) => {
    const { name, of = name, callee, calls, most_calls: most, inclusive } = one;
    const called = callee === undefined ? functionNamed(of) : run.functions[callee];
    return html`<li><${Link} to=${{ fn: of }}>
      <${Name} name=${name} of=${of} />
      <span class="muted">${callsText(calls, called, most)}×</span><span>${amountText(inclusive, called)}</span>
    <//></li>`;
  };
  const more = items.length - MAX_ROWS;
  return html`<section>
    <h3>${title}</h3>
    <ul aria-label=${title}>${shown.map(item)}</ul>
    ${more > 0 && html`<p class="muted">and ${format.plural(more, "smaller one")}</p>`}
  </section>`;
}

/**
 * The selected function's figures in a profile, or undefined if it has none there.
 * @param {string} title
 * @param {Profile | undefined} figures
 * @param {unknown} [more] the sections that follow the first
 */
function figuresIn(title, figures, more) {
  const row = figures?.rows.find((one) => functionOf(one) === state.fn);
  if (!figures || !row) return undefined;
  const own = run.functions[row.function];
  const withShare = (/** @type {number} */ value) =>
    html`${amountText(value, own)}${" "}
      <span class="muted">${countsInTotal(row) && format.percent(value / figures.total)}</span>`;
  /** @type {(end: "caller" | "callee", other: "caller" | "callee") => Parameters<typeof list>[1]} */
  const neighbours = (end, other) =>
    figures.edges
      .filter((edge) => edge[end] === row.function)
      .map((edge) => ({ ...edge, name: run.functions[edge[other]].name }));
  const instantiations = row.children.map((one) => ({
    ...one,
    name: one.name ?? "",
    of: state.fn,
  }));
  return html`<section>
      <h3>${title}</h3>
      <${Facts} rows=${[
        ["Exclusive", withShare(row.exclusive)],
        row.uncertainty > 0 && ["Uncertainty", `± ${amount(row.uncertainty)}`],
        // It may include idle time, which the total does not. So it has no share.
        ["Inclusive", amountText(row.inclusive, own)],
        ["Calls", callsText(row.calls, own)],
        row.shortest_call !== null && ["Shortest call", amount(row.shortest_call)],
        row.mean_call !== null && ["Mean call", amountText(row.mean_call, own)],
        row.longest_call !== null && ["Longest call", amount(row.longest_call)],
        ["Group", own.group],
      ]} />
    </section>
    ${more} ${list("Instantiations", instantiations)}
    ${list("Callers", neighbours("callee", "caller"))}
    ${list("Callees", neighbours("caller", "callee"))}`;
}

/** What the selected function itself allocated, read and wrote. Each figure leads to its view. */
function resources() {
  const [spaces, io] = [partInScope("memory"), partInScope("io")];
  if (spaces === undefined || io === undefined || part("memory") === undefined) {
    return html`<p aria-busy="true" />`;
  }
  const link = (/** @type {Partial<import("#state").State>} */ to, /** @type {string} */ text) =>
    html`<${Link} to=${to}>${text}<//>`;
  const held = (spaces ?? []).flatMap(({ name: space, functions }) => {
    const own = functions.filter(({ name }) => name === state.fn);
    const whole = part("memory")?.find(({ name }) => name === space);
    if (own.length === 0 || !whole) return [];
    const row = (/** @type {"peak" | "allocated"} */ tab, /** @type {string} */ title) => [
      space === "heap" ? title : `${title} (${space})`,
      link({ view: "memory", tab, space }, sizeIn(whole)(sum(own, (one) => one[tab]))),
    ];
    return [row("peak", "At peak"), row("allocated", "Allocated")];
  });
  const calls = io?.functions.filter((row) => row.function === state.fn) ?? [];
  const moved = (/** @type {"read" | "written"} */ field, /** @type {string} */ title) => {
    const bytes = sum(calls, (row) => row[field]);
    return bytes > 0 && [title, link({ view: "io", tab: "functions" }, format.bytes(bytes))];
  };
  const rows = [...held, moved("read", "Read"), moved("written", "Written")];
  return (
    rows.some(Boolean) && html`<section><h3>Memory and I/O</h3><${Facts} rows=${rows} /></section>`
  );
}

function functionFigures() {
  const [onThreads, onTracks] = [profile(), part("tracks")];
  if (!onThreads || onTracks === undefined) return html`<${Loading} />`;
  const found = figuresIn(scope(), onThreads, [resources(), latency()]);
  if (thread() >= 0 && !found && functionNamed(state.fn)) {
    return html`<p class="muted">
      It did not run on this thread. <${Link} to=${{ thread: "" }}>Show all threads<//>
    </p>`;
  }
  const tracks =
    thread() < 0 && figuresIn("All logical tracks", onTracks?.[metric()], !found && latency());
  return found || tracks
    ? [found, tracks]
    : html`<p class="muted">This run has no timer of this name.</p>`;
}

/** @type {(name: string, place: string, rest: unknown) => unknown} */
function heading(name, place, rest) {
  return html`<section>
    <header>
      <${Swatch} colour=${colourOf(state.fn)} />
      <h2>${shortName(name).slice(1).join("")}</h2>
      <button class="icon" aria-label="Close"
        onClick=${() => update({ fn: "", file: state.file })}>×</button>
    </header>
    <code class="full">${printable(name)}</code>
    ${place && html`<p class="muted place">${place}</p>`} ${rest}
  </section>`;
}

/** @param {NonNullable<ReturnType<typeof selectedFrame>>} frame */
function frameDetails({ place, inclusive, exclusive, samples, total, unit }) {
  const withShare = (/** @type {number} */ value) =>
    html`${format.estimate(format.inUnit(value, unit))} <span class="muted">${format.percent(value / total)}</span>`;
  return html`${heading(state.frame, place, null)}
    <section>
      <h3>${scope()}, estimated</h3>
      <${Facts} rows=${[
        ["Exclusive", withShare(exclusive)],
        ["Inclusive", withShare(inclusive)],
        ["Samples", format.count(samples)],
        ["In the timer", html`<${Link} to=${{ frame: "" }}><${Name} name=${state.fn} /><//>`],
      ]} />
    </section>`;
}

export function Details() {
  const frame = selectedFrame();
  if (frame) return frameDetails(frame);
  const known = functionNamed(state.fn);
  const links = VIEWS.filter(({ key, showsSelection }) => showsSelection && key !== state.view).map(
    ({ key, title }) => html`<${Link} class="button" to=${{ view: key, file: "" }}>${title}<//>`,
  );
  return html`${heading(state.fn, known ? format.place(known) : "", html`<div class="links">${links}</div>`)}
    ${functionFigures()}`;
}
