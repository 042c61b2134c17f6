// The call graph around one function: its callers on the left and its callees on the right.

import * as format from "#format";
import { html } from "#html";
import { absence, costColumn, focusOf, select, timerOf } from "#source/program";
import { matches, state } from "#state";
import { Name } from "#ui/parts";
import { table } from "#ui/table";

/** The distance between the middles of two boxes, in pixels. */
const PITCH = 56;

/** @typedef {Database["calls"][0]} Call */

/** @type {(database: Database, one: SourceFunction) => import("preact").ComponentChildren} */
const nameOf = (database, one) =>
  html`<${Name} name=${one.path} of=${timerOf(database, one)} plain=${!one.cost} />`;

/** @type {(database: Database, one: SourceFunction, note?: string) => unknown} */
function box(database, one, note = "") {
  const cost = one.cost ? `${format.time(one.cost.inclusive)} in all` : absence(one);
  return html`<button class="box" onClick=${() => select(database, one)}>
    ${nameOf(database, one)}
    <span class="muted">${note}${cost}</span>
  </button>`;
}

/**
 * @param {Database} database
 * @param {Call[]} calls
 * @param {"caller" | "callee"} end
 */
function side(database, calls, end) {
  const note = (/** @type {Call} */ call) =>
    call.calls !== null
      ? `${format.plural(call.calls, "call")} · `
      : call.guessed
        ? "guessed · "
        : "";
  const height = Math.max(1, calls.length) * PITCH;
  const [outer, inner] = end === "caller" ? [0, 60] : [60, 0];
  const curve = (/** @type {Call} */ call, /** @type {number} */ i) => {
    const [y, middle] = [(i + 0.5) * PITCH, height / 2];
    const kind = call.calls !== null ? "measured" : call.guessed ? "guessed" : "";
    return html`<path class=${kind} d=${`M${outer} ${y}C30 ${y} 30 ${middle} ${inner} ${middle}`} />`;
  };
  const parts = [
    html`<ul aria-label=${`Static ${end}s`}>
      ${calls.map((call) => html`<li>${box(database, database.functions[call[end]], note(call))}</li>`)}
      ${calls.length === 0 && html`<li class="muted">No ${end} in the workspace</li>`}
    </ul>`,
    html`<svg width="60" height=${height} aria-hidden="true">${calls.map(curve)}</svg>`,
  ];
  return end === "caller" ? parts : parts.reverse();
}

/** @param {Database} database */
export function graph(database) {
  const { files, functions } = database;
  const placed = functions.find((one) => `${files[one.file].path}:${one.line}` === state.file);
  const focus = placed && timerOf(database, placed) === state.fn ? placed : focusOf(database);
  if (!focus) return html`<p class="none">The workspace has no functions.</p>`;
  const id = functions.indexOf(focus);
  const calls = (/** @type {"caller" | "callee"} */ own) =>
    database.calls
      .filter((call) => call[own] === id)
      .sort((a, b) => (b.calls ?? -1) - (a.calls ?? -1));
  const list = table({
    label: "Functions of the workspace",
    rows: functions.filter((one) => matches(one.path)),
    main: true,
    sort: "-Inclusive",
    isSelected: (one) => one === focus,
    onSelect: (one) => select(database, one),
    columns: [
      {
        title: "Function",
        value: (one) => one.path,
        show: (_, one) => nameOf(database, one),
        text: true,
      },
      costColumn("Inclusive", "inclusive", (one) => one.cost),
    ],
  });
  return html`<div class="beside">
    <div class="list">${list}</div>
    <div class="graph">
      <div>
        ${side(database, calls("callee"), "caller")}
        <div class="focus">${box(database, focus)}</div>
        ${side(database, calls("caller"), "callee")}
      </div>
    </div>
  </div>`;
}
