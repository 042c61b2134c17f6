// The controls at the top of the page, which apply to every view.

import * as format from "#format";
import { html } from "#html";
import { metric, run, thread, threadTitle } from "#run";
import { state, update } from "#state";
import { toggleTheme } from "#theme";
import { useMemo } from "preact/hooks";

/** A longer menu would slow the page down. Its last entry leads to the list in the Nodes view. */
const MAX_LISTED_THREADS = 4096;
const MORE_THREADS = "more";

/** @param {string[]} option its value and its title */
const option = ([value, title]) => html`<option value=${value}>${title}</option>`;

/** @type {(label: string, value: string, options: unknown, choose: (value: string) => void) => unknown} */
function menu(label, value, options, choose) {
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const onChange = (event) => choose(event.currentTarget.value);
  return html`<select aria-label=${label} title=${label} value=${value} onChange=${onChange}>
    ${options}
  </select>`;
}

function ThreadMenu() {
  const options = useMemo(() => {
    const listed = run.threads.filter(({ id }, i) => i < MAX_LISTED_THREADS || id === state.thread);
    const more = run.threads.length - listed.length;
    return [
      ["", "All threads"],
      ...listed.map((one) => [one.id, threadTitle(one)]),
      ...(more > 0 ? [[MORE_THREADS, `${format.count(more)} more: choose in Nodes…`]] : []),
    ].map(option);
  }, [state.thread]);
  return menu("Thread", thread() < 0 ? "" : state.thread, options, (id) =>
    update(id === MORE_THREADS ? { view: "nodes", tab: "bars" } : { thread: id }),
  );
}

function metricMenu() {
  const options = run.metrics.map(({ name, counted }) =>
    option([
      name,
      counted === null ? name : `${name} (estimate, ${Math.floor(100 * counted)}% counted)`,
    ]),
  );
  return menu("Metric", run.metrics[metric()].name, options, (name) => update({ metric: name }));
}

export function Controls() {
  const colours = ["function", "group"].map((key) => option([key, `Colour by ${key}`]));
  /** @param {{currentTarget: HTMLInputElement}} event */
  const search = (event) => update({ search: event.currentTarget.value });
  /** @param {KeyboardEvent & {currentTarget: HTMLInputElement}} event */
  const leaveOnEnter = (event) => {
    if (event.key === "Enter") event.currentTarget.blur();
  };
  return html`<div class="controls">
    <input id="search" type="search" placeholder="Search functions  /" aria-label="Search"
      spellcheck=${false} value=${state.search} onInput=${search} onKeyDown=${leaveOnEnter} />
    ${run.threads.length > 1 && html`<${ThreadMenu} />`}
    ${(run.metrics.length > 1 || run.metrics[0].name !== "TIME") && metricMenu()}
    ${menu("Colour", state.colour, colours, (colour) => update({ colour }))}
    <button class="icon" aria-label="Light or dark" title="Light or dark"
      onClick=${toggleTheme}>◐</button>
    <button class="icon" aria-label="Keys" title="Keys" popovertarget="keys">?</button>
  </div>`;
}
