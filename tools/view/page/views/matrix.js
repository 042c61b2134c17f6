// The messages and bytes that each rank sent to each other rank.

import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { largest, sum } from "#maths";
import { run, thread } from "#run";
import { update } from "#state";
import { figure } from "#ui/columns";
import { heatMap } from "#ui/heatmap";
import { Panel, Scale } from "#ui/widgets";
import { table } from "#ui/table";

const TABS = { bytes: "Bytes", messages: "Messages" };

/** @param {number | undefined} rank */
const selectRank = (rank) =>
  update({ thread: run.threads.find(({ node }) => node === rank)?.id ?? "" });

/** @type {(pairs: Pair[], ranks: (first: number) => string, width: number, tab: keyof typeof TABS) => unknown} */
function pairTable(pairs, ranks, width, tab) {
  return table({
    label: "Pairs of ranks",
    rows: pairs,
    main: true,
    sort: `-${TABS[tab]}`,
    columns: [
      { title: "From", value: (pair) => pair.from, show: ranks, width },
      { title: "To", value: (pair) => pair.to, show: ranks, width },
      figure("Messages", (pair) => pair.messages),
      figure("Bytes", (pair) => pair.bytes, format.bytes),
      figure("Mean size", (pair) => pair.bytes / pair.messages, format.bytes),
    ],
  });
}

/** The messages in the profile, or else those in the trace. */
export function trafficOfRun() {
  const traffic = part("matrix");
  if (traffic !== null) return traffic;
  const waits = part("waits");
  return waits && waits.matrix;
}

/** @param {{traffic: Traffic, tab: keyof typeof TABS, choice: unknown}} props `choice` is the view's tabs */
export function Matrix({ traffic: { pairs, block }, tab, choice }) {
  const show = tab === "bytes" ? format.bytes : format.count;
  const most = largest(pairs, (pair) => pair[tab]);
  const nodes = Math.max(run.nodes, largest(pairs, (pair) => Math.max(pair.from, pair.to)) + 1);
  const ranks = (/** @type {number} */ first) =>
    block === 1 ? String(first) : `${first}–${Math.min(nodes, first + block) - 1}`;
  const axis = {
    count: Math.ceil(nodes / block),
    label: (/** @type {number} */ index) => String(index * block),
  };
  const selected = thread() < 0 ? undefined : Math.floor(run.threads[thread()].node / block);
  /** @type {(row: number, column: number) => Pair | undefined} */
  const pairOf = (row, column) =>
    pairs.find(({ from, to }) => from === row * block && to === column * block);
  const grid = heatMap({
    label: "Communication matrix",
    rows: { title: "Sender", ...axis, selected },
    columns: { title: "Receiver", ...axis },
    gutter: 64,
    square: true,
    forEach: (visit) =>
      pairs.forEach((pair) => visit(pair.from / block, pair.to / block, pair[tab] / (most || 1))),
    text: (row, column) => show(pairOf(row, column)?.[tab] ?? 0),
    tip: (row, column) => ({
      title: `Rank ${ranks(row * block)} → rank ${ranks(column * block)}`,
      rows: [
        ["Messages", format.count(pairOf(row, column)?.messages ?? 0)],
        ["Bytes", format.bytes(pairOf(row, column)?.bytes ?? 0)],
      ],
    }),
    onSelect: (row) => selectRank(row === selected ? undefined : row * block),
  });
  const rank = selected === undefined ? undefined : selected * block;
  const own =
    rank === undefined ? pairs : pairs.filter(({ from, to }) => from === rank || to === rank);
  const close =
    rank !== undefined &&
    html`<button class="icon" aria-label="Show all ranks"
      onClick=${() => selectRank(undefined)}>×</button>`;
  const messages = sum(pairs, (pair) => pair.messages);
  const bytes = sum(pairs, (pair) => pair.bytes);
  return html`<div class="toolbar">
      ${choice}
      <span class="muted">
        ${format.plural(messages, "message")}, ${format.bytes(bytes)}
        ${block > 1 && ` · ${block} ranks share a cell; tau matrix --nodes shows single ranks`}
      </span>
      <${Scale} low=${show(0)} high=${show(most)} />
    </div>
    <div class="beside">
      ${grid}
      <${Panel} title=${rank === undefined ? "All pairs" : `Rank ${ranks(rank)}`} aside=${close}>
        ${pairTable(own, ranks, block > 1 ? 100 : 64, tab)}
      <//>
    </div>`;
}
