// The call tree as a table, a flame graph or an icicle.

import { colourOf } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { amount, functionOf, isAbridged, profile, scope } from "#run";
import { sum } from "#maths";
import { matches, state } from "#state";
import { figure, selecting, share } from "#ui/columns";
import { flameGraph, framesOf, ZoomHint } from "#ui/flame";
import { Abridged, Choice, chosen, Empty, Loading, Name } from "#ui/parts";
import { table } from "#ui/table";
import { useMemo } from "preact/hooks";

const TABS = { icicle: "Icicle", flame: "Flame graph", table: "Table" };
/** A branch with at least this share of the whole is unfolded at first. */
const UNFOLDED = 0.05;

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

/**
 * The frames that `wanted` holds for, and those above them.
 * @param {Frame[]} frames
 * @param {(frame: Frame) => boolean} wanted
 */
function leadingTo(frames, wanted) {
  const [found, above] = [new Set(frames.filter(wanted)), new Set()];
  for (const frame of frames.toReversed()) {
    if (found.has(frame) || above.has(frame)) above.add(frame.parent);
  }
  return { found, above };
}

/** @param {Frame[]} frames */
function treeTable(frames) {
  const [root] = frames;
  const { found, above } = leadingTo(frames, (frame) =>
    state.search ? matches(frame.name) : frame.function === state.fn,
  );
  const shown = (/** @type {Frame} */ frame) =>
    !state.search || found.has(frame) || above.has(frame);
  /** @type {(name: string, frame: Frame) => import("preact").ComponentChildren} */
  const title = (name, { kind, function: of }) =>
    html`<${Name} name=${name} of=${of} />
      ${kind !== "timer" && html`<span class="tag" title=${NOTES[kind]}>${kind}</span>`}`;
  return table({
    label: "Call tree",
    rows: [root].filter(shown),
    main: true,
    sort: "-Inclusive",
    keyOf: (frame) => `${state.thread} ${frame.id}`,
    childrenOf: (frame) => frame.children.filter(shown),
    startsOpen: (frame) => above.has(frame) || frame.value >= root.value * UNFOLDED,
    ...selecting((/** @type {Frame} */ frame) => frame.function),
    columns: [
      { title: "Call path", value: (frame) => frame.name, show: title, text: true, folds: true },
      share(
        "Share",
        (frame) => frame.value / root.value,
        (frame) => frame.function,
      ),
      figure("Inclusive", (frame) => frame.value, amount),
      figure("Exclusive", (frame) => frame.exclusive, amount),
      figure("Calls", (frame) => frame.calls),
    ],
  });
}

/**
 * @param {Frame[]} frames
 * @param {boolean} rises
 */
function graph(frames, rises) {
  return flameGraph({
    label: "Flame graph",
    frames,
    rises,
    colour: (frame) => colourOf(frame.function),
    tip: (frame) => ({
      title: frame.name,
      rows: [
        ["Inclusive", `${amount(frame.value)} (${format.percent(frame.value / frames[0].value)})`],
        ["Exclusive", amount(frame.exclusive)],
        ["Calls", format.count(frame.calls)],
      ],
      note: NOTES[frame.kind],
    }),
  });
}

export function CallTree() {
  const tree = profile()?.tree;
  const frames = useMemo(() => framesIn(tree ?? []), [tree]);
  if (!tree) return html`<${Loading} />`;
  if (isAbridged()) return html`<${Abridged} />`;
  if (frames.length === 0) {
    const commands = ["TAU_CALLPATH=1 TAU_CALLPATH_DEPTH=100 ./app"];
    return html`<${Empty} title="No call paths" commands=${commands}>
      This is a flat TAU profile. Runs of TAU for Rust always have a call tree; with the original
      TAU, ask for call paths.
    <//>`;
  }
  const tab = chosen("tab", TABS);
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} />
      <span class="muted">${scope()}</span>
      ${tab !== "table" && html`<${ZoomHint} />`}
    </div>
    ${tab === "table" ? treeTable(frames) : graph(frames, tab === "flame")}`;
}
