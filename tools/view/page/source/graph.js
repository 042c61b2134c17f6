// The call graph around one function: its callers on the left and its callees on the right.

import * as format from "#format";
import { html } from "#html";
import { timeOf, whyNoFigures, costColumn, functionAt, placeToShow, select } from "#source/program";
import { matches } from "#search";
import { Name, NoSource } from "#ui/widgets";
import { table } from "#ui/table";

/** The distance between the middles of two boxes, in pixels. */
const BOX_SPACING = 56;

/** @type {(one: SourceFunction) => import("preact").ComponentChildren} */
const nameOf = (one) => html`<${Name} name=${one.path} of=${one.timer} plain=${!one.cost} />`;

/** @type {(database: Database, one: SourceFunction, note?: string) => unknown} */
function box(database, one, note = "") {
  const cost = one.cost ? `${timeOf(one.cost.inclusive, one.timer)} inclusive` : whyNoFigures(one);
  return html`<button class="box" onClick=${() => select(database, one)}>
    ${nameOf(one)}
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
  const height = Math.max(1, calls.length) * BOX_SPACING;
  const [outer, inner] = end === "caller" ? [0, 60] : [60, 0];
  const curve = (/** @type {Call} */ call, /** @type {number} */ i) => {
    const [y, middle] = [(i + 0.5) * BOX_SPACING, height / 2];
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
  const { functions } = database;
  if (functions.length === 0) return html`<p class="none">The workspace has no functions.</p>`;
  const place = placeToShow(database);
  const focus =
    place && (functionAt(functions, place) ?? functions.find((one) => one.file === place.file));
  const id = focus && functions.indexOf(focus);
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
        show: (_, one) => nameOf(one),
        text: true,
      },
      costColumn(
        "Inclusive",
        "inclusive",
        (one) => one.cost,
        (one) => one.timer,
      ),
    ],
  });
  const drawing =
    focus &&
    html`<div class="graph">
      <div>
        ${side(database, calls("callee"), "caller")}
        <div class="focus">${box(database, focus)}</div>
        ${side(database, calls("caller"), "callee")}
      </div>
    </div>`;
  return html`<div class="beside">
    <div class="list">${list}</div>
    ${drawing ?? html`<${NoSource} />`}
  </div>`;
}
