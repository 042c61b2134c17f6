// The layout of the page: the header, the tabs, the current view and the side panel.

import { Controls } from "#controls";
import { forgetFailures, ServerError } from "#data";
import { Details } from "#details";
import { html } from "#html";
import { problems, run } from "#run";
import { onChange, state, update } from "#state";
import { startTheme } from "#theme";
import { protectDoubleClicks, useShortcuts } from "#ui/input";
import { hideTip } from "#ui/tooltip";
import { Link } from "#ui/widgets";
import { VIEWS } from "#views/index";
import { render } from "preact";
import { useErrorBoundary, useLayoutEffect, useMemo, useState } from "preact/hooks";

const KEYS = [
  ["1 – 9, C", "Go to a view, or to Compare"],
  ["/", "Search; Enter leaves the search box"],
  ["Esc", "Clear the search, then the selection, then the thread"],
  ["↑ ↓ ← →", "Move in a table, flame graph or heat map; fold and unfold"],
  ["Enter", "Flame graph: zoom to the box (or double-click)"],
  ["W S, Ctrl+wheel", "Timeline: zoom"],
  ["A D, Shift+drag", "Timeline: pan"],
  ["Drag, or R", "Timeline: select a range, or all that is on screen"],
  ["F, 0", "Timeline: zoom to the selection, or show everything"],
  ["?", "This list"],
];

/** @param {{onError: (error: Error) => void, children: import("preact").ComponentChildren}} props */
function Catch({ onError, children }) {
  const [error] = useErrorBoundary((thrown) => onError(thrown));
  return error ? null : children;
}

/**
 * Shows a message in place of its children if they throw. They are tried again when the state
 * changes, or when the user asks. Each attempt gets a new `Catch`, because Preact lets an error
 * through a boundary that is still recovering from the one before.
 * @param {{children: import("preact").ComponentChildren}} props
 */
function ErrorBoundary({ children }) {
  const [failure, setFailure] = useState({ count: 0, message: "", state: {} });
  /** @param {Error} error */
  const onError = (error) => {
    if (!(error instanceof ServerError)) console.error(error);
    setFailure({ count: failure.count + 1, message: error.message, state });
  };
  if (failure.state !== state) {
    return html`<${Catch} key=${failure.count} onError=${onError}>${children}<//>`;
  }
  return html`<div class="empty" role="alert">
    <h2>This cannot be shown</h2>
    <p>${failure.message}</p>
    <button class="button" onClick=${() => update({})}>Try again</button>
  </div>`;
}

/** Closes or clears one thing each time it is called. */
function escape() {
  const popover = /** @type {HTMLElement | null} */ (document.querySelector(":popover-open"));
  document.getElementById("search")?.blur();
  if (popover) popover.hidePopover();
  else if (state.search) update({ search: "" });
  else if (state.fn || state.range || state.arrow || state.root) {
    update({ fn: "", range: "", arrow: "", root: "" });
  } else update({ thread: "" });
}

const SHORTCUTS = {
  escape,
  "/": () => document.getElementById("search")?.focus(),
  "?": () => document.getElementById("keys")?.togglePopover(),
  ...Object.fromEntries(
    VIEWS.map(({ key, shortcut }, i) => [shortcut ?? i + 1, () => update({ view: key })]),
  ),
};

function App() {
  const [, setRenderCount] = useState(0);
  useLayoutEffect(() => onChange(() => setRenderCount((count) => count + 1)), []);
  useMemo(forgetFailures, [state]);
  useShortcuts(SHORTCUTS);
  const current = VIEWS.find(({ key }) => key === state.view) ?? VIEWS[0];
  useLayoutEffect(hideTip, [current, state.tab, state.thread, state.time]);
  const badge =
    problems.length > 0 && html`<span class="badge" title="Warnings">${problems.length}</span>`;
  const tab = (/** @type {typeof current} */ { key, title }) =>
    html`<${Link} to=${{ view: key }} aria-current=${key === current.key ? "page" : undefined}>
      ${title}${key === "overview" && badge}
    <//>`;
  const icon = document.querySelector("link[rel=icon]")?.getAttribute("href");
  return html`<header class="top">
      <img src=${icon} alt="TAU" />
      <h1>${run.program || run.id}${run.program && html`<small>${run.id}</small>`}</h1>
      <${Controls} />
    </header>
    <nav aria-label="Views">${VIEWS.map(tab)}</nav>
    <div class="workspace">
      <main><${ErrorBoundary} key=${current.key}><${current.View} /><//></main>
      ${
        state.fn &&
        html`<aside aria-label="Selected function"><${ErrorBoundary}><${Details} /><//></aside>`
      }
    </div>
    <div id="keys" popover="auto">
      <h2>Keys</h2>
      <dl class="facts">
        ${KEYS.map(([keys, effect]) => html`<dt><kbd>${keys}</kbd></dt><dd>${effect}</dd>`)}
      </dl>
    </div>`;
}

startTheme();
protectDoubleClicks();
const root = document.body.appendChild(document.createElement("div"));
root.id = "app";
render(html`<${App} />`, root);
