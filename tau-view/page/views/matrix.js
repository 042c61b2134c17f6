// Who sent how much to whom.

import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { largest, sum } from "#maths";
import { run, thread } from "#run";
import { update } from "#state";
import { figure } from "#ui/columns";
import { heatMap } from "#ui/heatmap";
import { Choice, chosen, Empty, Loading, Panel, Scale } from "#ui/parts";
import { table } from "#ui/table";

const TABS = { bytes: "Bytes", messages: "Messages" };

/** @param {number} rank */
const selectRank = (rank) =>
  update({ thread: run.threads.find(({ node }) => node === rank)?.id ?? "" });

/** @param {Pair[]} pairs */
function pairTable(pairs) {
  return table({
    label: "Pairs of ranks",
    rows: pairs,
    main: true,
    sort: `-${TABS[chosen("tab", TABS)]}`,
    columns: [
      { title: "From", value: (pair) => pair.from, width: 64 },
      { title: "To", value: (pair) => pair.to, width: 56 },
      figure("Messages", (pair) => pair.messages),
      figure("Bytes", (pair) => pair.bytes, format.bytes),
      figure("Mean size", (pair) => pair.bytes / pair.messages, format.bytes),
    ],
  });
}

/** The pairs in the profile, or else those in the trace. */
function pairsOfRun() {
  const pairs = part("matrix");
  if (pairs !== null) return pairs;
  const waits = part("waits");
  return waits && waits.pairs;
}

export function Matrix() {
  const pairs = pairsOfRun();
  if (pairs === undefined) return html`<${Loading} />`;
  if (!pairs?.length) {
    return html`<${Empty} title="No messages" commands=${["mpirun -np 4 tau run --mpi -- ./app"]}>
      Record an MPI program with the wrappers, and with the MESSAGE group selected, to see what each
      rank sent to each other one.
    <//>`;
  }
  const tab = chosen("tab", TABS);
  const show = tab === "bytes" ? format.bytes : format.count;
  const most = largest(pairs, (pair) => pair[tab]);
  const count = Math.max(run.nodes, largest(pairs, (pair) => Math.max(pair.from, pair.to)) + 1);
  const rank = run.threads[thread()]?.node;
  /** @type {(from: number, to: number) => Pair | undefined} */
  const pairOf = (from, to) => pairs.find((pair) => pair.from === from && pair.to === to);
  const grid = heatMap({
    label: "Communication matrix",
    rows: { title: "Sender", count, label: String, selected: rank },
    columns: { title: "Receiver", count, label: String },
    gutter: 64,
    square: true,
    forEach: (visit) => pairs.forEach((pair) => visit(pair.from, pair.to, pair[tab] / (most || 1))),
    text: (from, to) => show(pairOf(from, to)?.[tab] ?? 0),
    tip: (from, to) => ({
      title: `Rank ${from} → rank ${to}`,
      rows: [
        ["Messages", format.count(pairOf(from, to)?.messages ?? 0)],
        ["Bytes", format.bytes(pairOf(from, to)?.bytes ?? 0)],
      ],
    }),
    onSelect: selectRank,
  });
  const own =
    rank === undefined ? pairs : pairs.filter(({ from, to }) => from === rank || to === rank);
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${TABS} />
      <span class="muted">
        ${format.plural(
          sum(pairs, (pair) => pair.messages),
          "message",
        )},${" "}
        ${format.bytes(sum(pairs, (pair) => pair.bytes))}
      </span>
      <${Scale} low=${show(0)} high=${show(most)} />
    </div>
    <div class="beside">
      ${grid}
      <${Panel} title=${rank === undefined ? "All pairs" : `Rank ${rank}`}>${pairTable(own)}<//>
    </div>`;
}
