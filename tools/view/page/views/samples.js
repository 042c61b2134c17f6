// The call tree of the samples: the timers, and below each the native frames that ran in it.

import { colourOf } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { sum } from "#maths";
import { thread } from "#run";
import { state, update } from "#state";
import { figure } from "#ui/columns";
import { flameGraph, framesOf, isSelected } from "#ui/flame";
import { Empty, Loading } from "#ui/widgets";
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
  part("samples")?.sources.find(({ name }) => name === state.samples)?.name ?? "";

/** Chooses between measured figures and each source's samples, if the run has any. */
export function SourceChoice() {
  const names = part("samples")?.sources.map(({ name }) => name);
  const button = (/** @type {string} */ name) =>
    html`<button aria-pressed=${name === chosenSource()}
      onClick=${() => update({ samples: name })}>
      ${name ? `Samples of ${name}` : "Timers"}
    </button>`;
  return names && html`<div class="choice" role="group">${["", ...names].map(button)}</div>`;
}

/** @param {SampledNode[]} tree */
function framesIn(tree) {
  return framesOf(
    tree,
    (node) => ({ ...node, native: node.kind !== "timer", value: node.estimate }),
    ([root]) => root,
  );
}

/** The samples of the selected thread or of all; undefined while they load. */
const samplesInScope = () => part(thread() < 0 ? "samples" : `samples/${state.thread}`);

/** The figures of the selected native frame, summed over all its paths within the selected timer. */
export function selectedFrame() {
  const source = state.frame && samplesInScope()?.sources.find((one) => one.name === state.samples);
  if (!source) return undefined;
  const frames = framesIn(source.tree);
  const selected = frames.filter(isSelected);
  if (selected.length === 0) return undefined;
  // A recursive call is already part of the inclusive figures of the call around it.
  const outermost = selected.filter((frame) => {
    let above = frame.parent;
    while (above && !isSelected(above)) above = above.parent;
    return !above;
  });
  return {
    place: format.place(selected[0]) || (selected[0].module ?? ""),
    exclusive: sum(selected, (frame) => frame.exclusive),
    inclusive: sum(outermost, (frame) => frame.value),
    samples: sum(outermost, (frame) => frame.samples),
    total: frames[0].value,
    unit: source.unit,
  };
}

/** @param {{tab: string}} props */
export function SampledTree({ tab }) {
  const samples = samplesInScope();
  const source = samples?.sources.find(({ name }) => name === state.samples);
  const frames = useMemo(() => framesIn(source?.tree ?? []), [source]);
  if (samples === undefined) return html`<${Loading} />`;
  if (!source || frames.length === 0) {
    const commands = ["TAU_SAMPLE_RATE=2000 tau run --sample -- ./app"];
    return html`<${Empty} title="No samples" commands=${commands}>
      None was taken here. A thread that runs only briefly needs a higher rate.
    <//>`;
  }
  const amount = (/** @type {number} */ value) =>
    format.estimate(format.inUnit(value, source.unit));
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
    rootAtBottom: tab === "flame",
    colour: ({ kind, function: of }) => (kind === "timer" ? colourOf(of) : COLOURS[kind]),
    tip: (frame) => ({
      title: frame.name,
      rows: [
        ["Estimate", `${amount(frame.value)} (${format.percent(frame.value / frames[0].value)})`],
        ["Samples", format.count(frame.samples)],
        ["In", format.place(frame) || (frame.module ?? "")],
      ],
      note: NOTES[frame.kind],
    }),
  });
}
