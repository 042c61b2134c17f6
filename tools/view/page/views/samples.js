// The call tree of the samples: the timers, and below each the native frames that ran in it.

import { colourOf } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { thread } from "#run";
import { state, update } from "#state";
import { figure } from "#ui/columns";
import { flameGraph, framesOf } from "#ui/flame";
import { Empty, Loading } from "#ui/parts";
import { treeTable } from "#ui/tree-table";
import { useMemo } from "preact/hooks";

const NOTES = {
  timer: "A timer. Its figures here are those of the samples in it.",
  native: "",
  inlined: "Inlined into the function above it.",
  kernel: "In the kernel.",
  missing: "The callers between here and the timer could not be found.",
};

/** Frames have one colour for each kind, so that the timers stand out among them. */
const COLOURS = { native: "#c9d3e0", inlined: "#dde3ec", kernel: "#e8cfae", missing: "#d4d4d4" };

/** The name of the source on screen, or "" for measured figures. */
export const chosenSource = () =>
  part("samples")?.find(({ name }) => name === state.samples)?.name ?? "";

/** Chooses between measured figures and each source's samples, if the run has any. */
export function SourceChoice() {
  const names = part("samples")?.map(({ name }) => name);
  const button = (/** @type {string} */ name) =>
    html`<button aria-pressed=${name === chosenSource()}
      onClick=${() => update({ samples: name, root: "" })}>
      ${name ? `Samples of ${name}` : "Timers"}
    </button>`;
  return names && html`<div class="choice" role="group">${["", ...names].map(button)}</div>`;
}

/** @param {SampledNode[]} tree */
function framesIn(tree) {
  return framesOf(
    tree,
    (node) => ({
      ...node,
      name: node.kind !== "timer" && node.line ? `${node.name}:${node.line}` : node.name,
      value: node.estimate,
    }),
    ([root]) => root,
  );
}

/** @param {{tab: string}} props */
export function SampledTree({ tab }) {
  const sources = part(thread() < 0 ? "samples" : `samples/${state.thread}`);
  const source = sources?.find(({ name }) => name === state.samples);
  const frames = useMemo(() => framesIn(source?.tree ?? []), [source]);
  if (sources === undefined) return html`<${Loading} />`;
  if (!source || frames.length === 0) {
    const commands = ["TAU_SAMPLE_RATE=2000 tau run --sample -- ./app"];
    return html`<${Empty} title="No samples" commands=${commands}>
      None was taken here. A thread that runs only briefly needs a higher rate.
    <//>`;
  }
  const amount = (/** @type {number} */ value) => format.inUnit(value, source.unit);
  if (tab === "table") {
    const tag = (/** @type {typeof frames[0]} */ { kind }) =>
      kind !== "native" && html`<span class="tag" title=${NOTES[kind]}>${kind}</span>`;
    return treeTable(frames, tag, [
      figure("Inclusive", (frame) => frame.value, amount),
      figure("Exclusive", (frame) => frame.exclusive, amount),
      figure("Samples", (frame) => frame.samples),
    ]);
  }
  return flameGraph({
    label: "Flame graph",
    frames,
    rises: tab === "flame",
    colour: ({ kind, function: of }) => (kind === "timer" ? colourOf(of) : COLOURS[kind]),
    tip: (frame) => ({
      title: frame.name,
      rows: [
        ["Estimate", `${amount(frame.value)} (${format.percent(frame.value / frames[0].value)})`],
        ["Samples", format.count(frame.samples)],
        ["In", frame.file ? `${frame.file}:${frame.line}` : (frame.module ?? "")],
      ],
      note: NOTES[frame.kind],
    }),
  });
}
