// The call tree as a table, a flame graph or an icicle.

import { colourOf } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { amountText, callsText, functionNamed, functionOf } from "#run";
import { lacksThreadDetail, profile, scope } from "#run";
import { sum } from "#maths";
import { figure } from "#ui/columns";
import { flameGraph, framesOf, ZoomHint } from "#ui/flame";
import { NotInFile, Choice, chosen, Empty, Loading } from "#ui/widgets";
import { treeTable } from "#ui/tree-table";
import { state } from "#state";
import { part } from "#data";
import { chosenSource, SampledTree, SourceChoice } from "#views/samples";
import { useMemo } from "preact/hooks";

const TABS = { icicle: "Icicle", flame: "Flame graph", table: "Table" };

const NOTES = {
  timer: "",
  recursive: "A recursive call: the calls that it makes are under its ancestor.",
  cut: "The callers above this one were not recorded.",
};

/** @param {TreeNode[]} tree */
function framesIn(tree) {
  return framesOf(
    tree.map((node) => ({ ...node, name: functionOf(node) })),
    (node) => ({
      ...node,
      function: node.name,
      value: node.inclusive,
    }),
    (roots) => {
      const inclusive = sum(roots, (root) => root.inclusive);
      return { ...roots[0], name: "All", calls: 0, exclusive: 0, inclusive };
    },
  );
}

/** @typedef {ReturnType<typeof framesIn>[0]} Frame */

/** @type {(value: number, frame: Frame) => string} */
const amountOf = (value, frame) => amountText(value, functionNamed(frame.name));

/** @type {(calls: number, frame: Frame) => string} */
const callsOf = (calls, frame) => callsText(calls, functionNamed(frame.name), frame.most_calls);

/** @param {Frame[]} frames */
function measuredTable(frames) {
  return treeTable(
    frames,
    ({ kind }) => kind !== "timer" && html`<span class="tag" title=${NOTES[kind]}>${kind}</span>`,
    [
      figure("Inclusive", (frame) => frame.value, amountOf),
      figure("Exclusive", (frame) => frame.exclusive, amountOf),
      figure("Calls", (frame) => frame.calls, callsOf),
    ],
  );
}

/**
 * @param {Frame[]} frames
 * @param {boolean} rootAtBottom
 */
function graph(frames, rootAtBottom) {
  return flameGraph({
    label: "Flame graph",
    frames,
    rootAtBottom,
    colour: (frame) => colourOf(frame.function),
    tip: (frame) => ({
      title: frame.name,
      rows: [
        [
          "Inclusive",
          `${amountOf(frame.value, frame)} (${format.percent(frame.value / frames[0].value)})`,
        ],
        ["Exclusive", amountOf(frame.exclusive, frame)],
        ["Calls", callsOf(frame.calls, frame)],
      ],
      note: NOTES[frame.kind],
    }),
  });
}

export function CallTree() {
  if (state.samples && part("samples") === undefined) return html`<${Loading} />`;
  const [tab, source] = [chosen("tab", TABS), chosenSource()];
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} />
      <${SourceChoice} />
      <span class="muted">${scope()}${source && ", estimated from samples"}</span>
      ${tab !== "table" && html`<${ZoomHint} />`}
    </div>
    <${source ? SampledTree : MeasuredTree} tab=${tab} />`;
}

/** @param {{tab: keyof TABS}} props */
function MeasuredTree({ tab }) {
  const tree = profile()?.tree;
  const frames = useMemo(() => framesIn(tree ?? []), [tree]);
  if (!tree) return html`<${Loading} />`;
  if (lacksThreadDetail()) return html`<${NotInFile} />`;
  if (frames.length === 0) {
    const commands = ["TAU_CALLPATH=1 TAU_CALLPATH_DEPTH=100 ./app"];
    return html`<${Empty} title="No call paths" commands=${commands}>
      This is a flat TAU profile. Runs of TAU for Rust always have a call tree; with the original
      TAU, ask for call paths.
    <//>`;
  }
  return tab === "table" ? measuredTable(frames) : graph(frames, tab === "flame");
}
