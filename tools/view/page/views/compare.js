// This run against a baseline: a table and a differential flame graph.

import { diverging } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { largest, sum } from "#maths";
import { metric, run } from "#run";
import { matches } from "#search";
import { state } from "#state";
import { figure, name, selecting } from "#ui/columns";
import { flameGraph, framesOf, ZoomHint } from "#ui/flame";
import { Choice, chosen, Empty, Loading, Name, Notices, Scale } from "#ui/widgets";
import { table } from "#ui/table";
import { scalingView } from "#views/scaling";

const TABS = {
  table: "Changes",
  after: "Flame graph",
  before: "Baseline's flame graph",
  scaling: "Scaling",
};

const VERDICTS = {
  regression: ["Regression", "worse"],
  improvement: ["Improvement", "better"],
  unchanged: ["No clear change", ""],
  inconclusive: ["Too noisy to tell", "muted"],
  unmeasured: ["Incomplete runs", "muted"],
};

/** @typedef {(value: number) => string} Show */

/** @type {(value: number, show: Show) => import("preact").ComponentChildren} */
const change = (value, show) =>
  html`<span class=${value > 0 ? "worse" : value < 0 ? "better" : ""}>${format.signed(value, show)}</span>`;

/** @type {(comparison: Comparison, show: Show) => unknown} */
function summary({ total, wall, verdict, baselines }, show) {
  /** @type {(title: string, estimate: Estimate, show: Show) => unknown} */
  const tile = (title, estimate, show) =>
    html`<div><dt>${title}</dt><dd>
      ${show(estimate.before)} → ${show(estimate.after)}${" "}
      <small>${change(estimate.change / estimate.before, format.percent)}</small>
    </dd></div>`;
  const [word, kind] = VERDICTS[verdict];
  return html`<dl class="tiles">
      <div><dt>Against ${baselines.join(", ")}</dt><dd class=${kind}>${word}</dd></div>
      ${tile("Total", total, show)} ${wall && tile("Wall time", wall, format.time)}
    </dl>`;
}

/** @type {(comparison: Comparison, show: Show) => unknown} */
function changes(diff, show) {
  /** @type {(title: string, value: (row: Change) => number, show: Show) => import("#ui/table").Column<Change>} */
  const signed = (title, value, show) => ({
    title,
    value,
    width: 96,
    show: (v) => change(v, show),
  });
  /** @type {(count: number, row: Change) => import("preact").ComponentChildren} */
  const newCalls = (count, { new_calls: calls }) =>
    html`${format.count(count)} from\u00a0<${Name} name=${calls?.caller} plain />`;
  return html`${summary(diff, show)}
    ${table({
      label: "Changes",
      rows: diff.changes.filter((row) => matches(row.name)),
      main: true,
      ...selecting((/** @type {Change} */ row) => row.name),
      columns: [
        name("Function", (row) => row.name),
        signed("Change", (row) => row.value.change, show),
        signed("Of total", (row) => row.share, format.percent),
        figure("Before", (row) => row.value.before, show, "Exclusive"),
        figure("After", (row) => row.value.after, show, "Exclusive"),
        figure("Calls before", (row) => row.calls.before),
        figure("Calls after", (row) => row.calls.after),
        { title: "What", value: (row) => row.kind, text: true, width: 170 },
        {
          title: "New calls",
          value: (row) => row.new_calls?.calls ?? null,
          show: newCalls,
          text: true,
          width: 240,
        },
      ],
    })}
    <p class="none">
      ${format.plural(diff.unchanged, "other function")} changed negligibly. One run cannot tell
      noise from change: tau diff can, given several on each side.
    </p>`;
}

/** @type {(comparison: Comparison, show: Show, side: number) => unknown} */
function flame({ tree }, show, side) {
  const frames = framesOf(
    tree,
    (node) => ({ ...node, function: node.name, value: node.inclusive[side] }),
    (roots) => {
      const total = (/** @type {number} */ i) => sum(roots, (root) => root.inclusive[i]);
      /** @type {SharedPath} */
      const all = { parent: null, name: "All", inclusive: [total(0), total(1)], exclusive: [0, 0] };
      return all;
    },
  );
  if (frames.length === 0) return html`<p class="none">These profiles have no call paths.</p>`;
  const growth = (/** @type {number[]} */ [before, after]) => after - before;
  const most = largest(tree, ({ exclusive }) => Math.abs(growth(exclusive))) || 1;
  const fromTo = (/** @type {number[]} */ pair) =>
    `${pair.map(show).join(" → ")} (${format.signed(growth(pair), show)})`;
  return html`<div class="toolbar">
      <span class="muted">Width: inclusive, in ${side ? "this run" : "the baseline"}. Colour: change of exclusive.</span>
      <${Scale} low=${format.signed(-most, show)} high=${format.signed(most, show)}
        colour=${(/** @type {number} */ share) => diverging(2 * share - 1)} />
    </div>
    ${flameGraph({
      label: "Differential flame graph",
      frames,
      rootAtBottom: false,
      colour: (frame) => diverging(growth(frame.exclusive) / most),
      tip: (frame) => ({
        title: frame.name,
        rows: [
          ["Inclusive", fromTo(frame.inclusive)],
          ["Exclusive", fromTo(frame.exclusive)],
        ],
      }),
    })}`;
}

/** @type {(comparisons: Comparisons | null, tab: string) => unknown} */
function compared(comparisons, tab) {
  if (!comparisons) {
    return html`<${Empty} title="Nothing to compare with" commands=${["tau view NEW --baseline OLD"]}>
      Name an earlier run to see which functions changed, and whether they are called more or got
      slower.
    <//>`;
  }
  const wanted = run.metrics[metric()].name;
  const comparison = comparisons.by_metric.find((one) => one.metric === wanted);
  if (!comparison) return html`<p class="none">The baseline did not record ${wanted}.</p>`;
  const show = (/** @type {number} */ value) => format.inUnit(value, comparison.unit);
  return html`<${Notices} texts=${comparisons.notices} />
    ${tab === "table" ? changes(comparison, show) : flame(comparison, show, Number(tab === "after"))}`;
}

export function Compare() {
  const [comparisons, scaling] = [part("comparison"), part("scaling")];
  if (comparisons === undefined || scaling === undefined) return html`<${Loading} />`;
  const tab = !state.tab && scaling && !comparisons ? "scaling" : chosen("tab", TABS);
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} value=${tab} />
      <span class="muted">All threads</span>
      ${comparisons && (tab === "after" || tab === "before") && html`<${ZoomHint} />`}
    </div>
    ${tab === "scaling" ? scalingView(scaling) : compared(comparisons, tab)}`;
}
