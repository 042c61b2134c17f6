// The heap and the devices' memory: their sizes over time, and the functions that hold them.

import { colourOf } from "#colours";
import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { isRust, lacksThreadDetail, partInScope, scope, thread } from "#run";
import { matches } from "#search";
import { state, update } from "#state";
import { figure, place, selecting, share } from "#ui/columns";
import { flameGraph, framesOf, ZoomHint } from "#ui/flame";
import { History } from "#ui/history";
import { table } from "#ui/table";
import { Choice, chosen, Empty, Loading, Name, NotInFile, Sentences, Swatch } from "#ui/widgets";
import { useMemo } from "preact/hooks";

const TABS = { peak: "At peak", end: "At end", allocated: "Allocated" };

/** @type {Record<string, string>} */
const TRENDS = {
  grows: "It grew for at least half of the run, and was still growing at the end",
  churn: "Nearly all of it is freed within a millisecond",
};

/**
 * A size in a space, with a sign if it comes from a sample of the allocations.
 * @param {MemorySpace} space
 */
export const sizeIn = (space) => (/** @type {number} */ size) =>
  format.estimate(format.bytes(size), !space.exact && size > 0);

/** @type {(space: MemorySpace, shown: MemoryHistory) => unknown} */
function processTable({ processes }, shown) {
  return table({
    label: "Processes",
    rows: processes,
    sort: "-Peak",
    isSelected: (row) => row === shown,
    onSelect: ({ id }) => update({ process: id, thread: "" }),
    columns: [
      {
        title: "Process",
        value: ({ id, program, killed }) => `${id} ${program}${killed ? " (killed)" : ""}`,
        text: true,
        least: 90,
      },
      figure("Peak", (row) => row.peak, format.bytes),
      figure("At end", (row) => row.end, format.bytes),
      shown.resident > 0 && figure("Resident", (row) => row.resident, format.bytes, "The largest"),
    ],
  });
}

/**
 * The history of the selected thread's process, else of the chosen one, else of the largest.
 * @param {MemorySpace} space
 */
function overTime(space) {
  const wanted = thread() < 0 ? state.process : state.thread.replace(/\.\d+$/, "");
  const shown = space.processes.find(({ id }) => id === wanted) ?? space.processes[0];
  if (!shown) return null;
  const lines = [
    { name: space.name, colour: "accent", peak: shown.peak },
    ...(shown.resident > 0 ? [{ name: "resident", colour: "waiting", peak: shown.resident }] : []),
  ].map((line, which) => ({ ...line, sizes: shown.steps.map((sizes) => sizes[which]) }));
  const key = (/** @type {typeof lines[0]} */ { name, colour, peak }) =>
    html`<li><${Swatch} colour=${`var(--${colour})`} />${name}
      <span class="muted">up to ${format.bytes(peak)}</span></li>`;
  const more = space.process_count - space.processes.length;
  return html`<div class="beside history">
    <figure>
      <ul class="legend" aria-label="Sizes">
        ${space.process_count > 1 && html`<li>Process ${shown.id}</li>`} ${lines.map(key)}
        ${more > 0 && html`<li class="muted">${format.count(more)} smaller processes are not listed</li>`}
      </ul>
      <${History} label="Memory over time" lines=${lines} step=${shown.step} peakAt=${shown.peak_at} />
    </figure>
    ${space.processes.length > 1 && html`<div class="list">${processTable(space, shown)}</div>`}
  </div>`;
}

/** @param {{own: MemorySpace, whole: MemorySpace, tab: keyof typeof TABS}} props */
function Held({ own, whole, tab }) {
  const frames = useMemo(
    () =>
      framesOf(
        own.tree,
        (node) => ({ ...node, function: node.name, value: node[tab] }),
        () => ({ ...own.total, parent: null, name: "All" }),
      ),
    [own, tab],
  );
  if (!frames[0]?.value) return html`<p class="none grows">No memory counts here.</p>`;
  const size = sizeIn(whole);
  return flameGraph({
    label: "Flame graph of memory",
    frames,
    rootAtBottom: false,
    colour: (frame) => colourOf(frame.function),
    tip: (frame) => ({
      title: frame.name,
      rows: [
        ["Share", format.percent(frame.value / frames[0].value)],
        [TABS.peak, size(frame.peak)],
        [TABS.end, size(frame.end)],
        [TABS.allocated, size(frame.allocated)],
        ["Allocations", format.estimate(format.count(frame.allocations), !whole.exact)],
      ],
    }),
  });
}

/** @type {(own: MemorySpace, whole: MemorySpace, tab: keyof typeof TABS) => unknown} */
function holderTable({ functions, total }, whole, tab) {
  const size = sizeIn(whole);
  /** @type {(name: string, row: Holder) => import("preact").ComponentChildren} */
  const show = (name, { trend }) =>
    html`<${Name} name=${name} />${trend && html`<span class="tag" title=${TRENDS[trend]}>${trend}</span>`}`;
  const margin = (/** @type {Holder} */ row) =>
    row.uncertainty > 0.005 * row.peak ? row.uncertainty : null;
  const nameOf = (/** @type {Holder} */ row) => row.name;
  return table({
    label: "Memory by function",
    rows: functions.filter((row) => matches(row.name)),
    main: true,
    sort: `-${TABS[tab]}`,
    ...selecting(nameOf),
    columns: [
      { title: "Function", value: nameOf, show, text: true, least: 150 },
      share("Share", (/** @type {Holder} */ row) => row[tab] / total[tab] || 0, nameOf),
      figure(TABS.peak, (row) => row.peak, size),
      functions.some(margin) && figure("±", margin, format.bytes, "The 95% interval at the peak"),
      figure(TABS.end, (row) => row.end, size),
      whole.interval &&
        figure(
          "Growth",
          (row) => row.growth,
          (growth) => format.signed(growth, format.bytes),
        ),
      figure(TABS.allocated, (row) => row.allocated, size),
      figure(
        "Allocations",
        (row) => row.allocations,
        (count) => format.estimate(format.count(count), !whole.exact),
      ),
      figure("Short-lived", (row) => row.short_lived, format.percent, "Freed within a millisecond"),
      place((row) => row.place),
    ],
  });
}

export function Memory() {
  const [spaces, inScope] = [part("memory"), partInScope("memory")];
  if (spaces === undefined || inScope === undefined) return html`<${Loading} />`;
  if (!spaces) {
    const commands = [isRust ? "cargo tau run --release" : "tau run -- ./app"];
    return html`<${Empty} title="The heap was not recorded" commands=${commands}>
      On Linux this command records it, with no edits. If it is still missing, tau memory says why.
    <//>`;
  }
  const whole = spaces.find(({ name }) => name === state.space) ?? spaces[0];
  const [own, tab] = [inScope?.find(({ name }) => name === whole.name), chosen("tab", TABS)];
  const names = Object.fromEntries(spaces.map(({ name }) => [name, name]));
  const nothing = () =>
    lacksThreadDetail()
      ? html`<${NotInFile} />`
      : html`<p class="none">No allocation of this thread was recorded.</p>`;
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} />
      ${spaces.length > 1 && html`<${Choice} field="space" choices=${names} value=${whole.name} />`}
      <span class="muted">${scope()}</span>
      <${ZoomHint} />
    </div>
    <${Sentences} texts=${whole.heading} notes=${whole.notes} />
    ${overTime(whole)}
    ${
      own
        ? html`<${Held} ...${{ own, whole, tab }} /><div class="below">${holderTable(own, whole, tab)}</div>`
        : nothing()
    }`;
}
