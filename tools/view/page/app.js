// The frame around the views: the tabs, the shared controls and the keys.

import { part } from "#data";
import { Details } from "#details";
import { html } from "#html";
import { metric, run, thread, threadTitle } from "#run";
import { onChange, refresh, state, update } from "#state";
import { Empty, Link } from "#ui/parts";
import { hideTip } from "#ui/tooltip";
import { Compare } from "#views/compare";
import { Functions } from "#views/functions";
import { Matrix } from "#views/matrix";
import { Nodes } from "#views/nodes";
import { Overview } from "#views/overview";
import { Source } from "#views/source";
import { Timeline } from "#views/timeline";
import { CallTree } from "#views/tree";
import { render } from "preact";
import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";

const VIEWS = [
  { key: "overview", title: "Overview", View: Overview },
  { key: "nodes", title: "Nodes", View: Nodes },
  { key: "functions", title: "Functions", View: Functions },
  { key: "tree", title: "Call tree", View: CallTree },
  { key: "timeline", title: "Timeline", View: Timeline },
  { key: "matrix", title: "Communication", View: Matrix },
  { key: "compare", title: "Compare", View: Compare },
  { key: "source", title: "Source", View: Source },
];

const KEYS = [
  ["1 – 8", "Go to a view"],
  ["/", "Search"],
  ["Esc", "Clear the search, then the selection"],
  ["↑ ↓ ← →", "Move in a table, flame graph or heat map; fold and unfold"],
  ["Enter", "Flame graph: zoom to the box (or double-click)"],
  ["W S, Ctrl+wheel", "Timeline: zoom"],
  ["A D, Shift+drag", "Timeline: pan"],
  ["Drag, or R", "Timeline: select a range, or all that is on screen"],
  ["F, 0", "Timeline: zoom to the selection, or show everything"],
  ["?", "This list"],
];

/** A list of more threads than this is no help; they are chosen in the Nodes view. */
const LISTED_THREADS = 512;

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  refresh();
}

/**
 * @param {string} label
 * @param {keyof import("#state").State} field
 * @param {string} value
 * @param {string[][]} options each a value and a title
 */
function menu(label, field, value, options) {
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const choose = (event) => update({ [field]: event.currentTarget.value, root: "" });
  return html`<select aria-label=${label} title=${label} value=${value} onChange=${choose}>
    ${options.map(([key, title]) => html`<option value=${key}>${title}</option>`)}
  </select>`;
}

function Controls() {
  const threads = run.threads.filter(({ id }, i) => i < LISTED_THREADS || id === state.thread);
  const threadOptions = [["", "All threads"], ...threads.map((one) => [one.id, threadTitle(one)])];
  const metricOptions = run.metrics.map(({ name, counted }) => [
    name,
    counted === null ? name : `${name} (estimate, ${Math.floor(100 * counted)}% counted)`,
  ]);
  const colourOptions = ["function", "group"].map((key) => [key, `Colour by ${key}`]);
  const dark = document.documentElement.dataset.theme === "dark";
  /** @param {{currentTarget: HTMLInputElement}} event */
  const search = (event) => update({ search: event.currentTarget.value });
  return html`<div class="controls">
    <input id="search" type="search" placeholder="Search functions  /" aria-label="Search"
      spellcheck=${false} value=${state.search} onInput=${search} />
    ${run.threads.length > 1 && menu("Thread", "thread", thread() < 0 ? "" : state.thread, threadOptions)}
    ${(run.metrics.length > 1 || run.metrics[0].name !== "TIME") && menu("Metric", "metric", run.metrics[metric()].name, metricOptions)}
    ${menu("Colour", "colour", state.colour, colourOptions)}
    <button class="icon" aria-label="Light or dark" title="Light or dark"
      onClick=${() => setTheme(!dark)}>◐</button>
    <button class="icon" aria-label="Keys" title="Keys" popovertarget="keys">?</button>
  </div>`;
}

/** @param {{children: import("preact").ComponentChildren}} props */
function Guarded({ children }) {
  const [error] = useErrorBoundary(reportError);
  return error ? html`<${Empty} title="This cannot be shown">${error.message}<//>` : children;
}

function App() {
  const [, setTurn] = useState(0);
  useLayoutEffect(() => onChange(() => setTurn((turn) => turn + 1)), []);
  const current = VIEWS.find(({ key }) => key === state.view) ?? VIEWS[0];
  useLayoutEffect(hideTip, [current, state.tab]);
  const warnings = part("problems")?.length ?? 0;
  const tab = (/** @type {typeof current} */ { key, title }) =>
    html`<${Link} to=${{ view: key }} aria-current=${key === current.key ? "page" : undefined}>
      ${title}
      ${
        key === "overview" &&
        warnings > 0 &&
        html`<span class="badge" title="Warnings">${warnings}</span>`
      }
    <//>`;
  const icon = document.querySelector("link[rel=icon]")?.getAttribute("href");
  return html`<header class="top">
      <img src=${icon} alt="TAU" />
      <h1>${run.program || run.id}${run.program && html`<small>${run.id}</small>`}</h1>
      <${Controls} />
    </header>
    <nav aria-label="Views">${VIEWS.map(tab)}</nav>
    <div class="workspace">
      <main><${Guarded} key=${current.key}><${current.View} /><//></main>
      ${state.fn && html`<${Guarded}><${Details} /><//>`}
    </div>
    <div id="keys" popover="auto">
      <h2>Keys</h2>
      <dl class="facts">
        ${KEYS.map(([keys, effect]) => html`<dt><kbd>${keys}</kbd></dt><dd>${effect}</dd>`)}
      </dl>
    </div>`;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target instanceof Element && event.target.matches("input, select");
  if (event.key === "Escape" && !document.querySelector(":popover-open")) {
    document.getElementById("search")?.blur();
    update(state.search ? { search: "" } : { fn: "", range: "", root: "" });
  } else if (typing || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  } else if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search")?.focus();
  } else if (event.key === "?") {
    document.getElementById("keys")?.togglePopover();
  } else if (/^[1-8]$/.test(event.key)) {
    update({ view: VIEWS[Number(event.key) - 1].key });
  }
}

addEventListener("keydown", onKey);
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
setTheme(systemIsDark.matches);
const root = document.body.appendChild(document.createElement("div"));
root.id = "app";
render(html`<${App} />`, root);
