// The calls on files, sockets and pipes: by file, by function, by rank and by size.

import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { printable } from "#names";
import { isRust, lacksThreadDetail, partInScope, run, scope, thread } from "#run";
import { matches } from "#search";
import { update } from "#state";
import { figure, name, place, selecting } from "#ui/columns";
import { table } from "#ui/table";
import { Choice, chosen, Empty, FilePath, Link, Loading, NotInFile, Sentences } from "#ui/widgets";

/** @import {Column} from "#ui/table" */

const TABS = { files: "Files", functions: "Functions", ranks: "Ranks", sizes: "Sizes" };

/** The most faults that are listed. */
const MAX_FAULTS = 5;

/**
 * The columns of figures. One with nothing in it is left out.
 * @param {IoRow[]} rows
 */
function figures(rows) {
  const waits = "In reads of sockets, pipes and terminals, which is not part of the time";
  /** @type {Column<IoRow>[]} */
  const columns = [
    figure("Input wait", (row) => row.input_wait || null, format.time, waits),
    figure("Reads", (row) => row.reads || null),
    figure("Read", (row) => (row.reads ? row.read : null), format.bytes),
    figure("Writes", (row) => row.writes || null),
    figure("Written", (row) => (row.writes ? row.written : null), format.bytes),
    figure(
      "Rate",
      (row) => row.rate,
      (rate) => `${format.bytes(rate)}/s`,
    ),
    figure("Syncs", (row) => row.syncs || null),
    figure("Opens", (row) => row.opens || null),
  ];
  return [
    figure("Time", (/** @type {IoRow} */ row) => row.time, format.time),
    ...columns.filter(({ value }) => rows.some((row) => value(row) !== null)),
  ].map((column) => ({ ...column, width: column.title.length * 7 + 36 }));
}

/** @type {Column<IoRow>} */
const FILE = {
  title: "File",
  value: (row) => row.file,
  show: (path, { mpi }) =>
    html`<${FilePath} path=${printable(path)} />${mpi && html`<span class="tag">MPI-IO ${mpi}</span>`}`,
  text: true,
};

const functionOf = (/** @type {IoRow} */ row) => row.function;

/** @type {(label: string, rows: IoRow[], first: Column<IoRow>, last: (Column<IoRow> | false)[]) => unknown} */
const ofFunctions = (label, rows, first, last) =>
  table({
    label,
    rows: rows.filter((row) => [row.file, row.function].some(matches)),
    main: true,
    sort: "-Time",
    ...selecting(functionOf),
    columns: [{ ...first, least: 180 }, ...figures(rows), ...last],
  });

/** @param {Io} io */
const files = ({ files }) =>
  ofFunctions("I/O by file", files, FILE, [
    run.nodes > 1 && { title: "Ranks", value: (row) => row.ranks, text: true, width: 80 },
    name("Mostly by", functionOf),
  ]);

/** @param {Io} io */
const functions = ({ functions }) =>
  ofFunctions("I/O by function", functions, name("Function", functionOf), [
    place((row) => row.place),
  ]);

/** All ranks are listed whichever thread is selected. A row selects its rank's first thread. */
function ranks() {
  const rows = part("io")?.ranks ?? [];
  const rankOf = (/** @type {IoRow} */ row) => Number(row.ranks);
  return table({
    label: "I/O by rank",
    rows,
    main: true,
    sort: "-Time",
    isSelected: (row) => run.threads[thread()]?.node === rankOf(row),
    onSelect: (row) =>
      update({ thread: run.threads.find(({ node }) => node === rankOf(row))?.id ?? "" }),
    columns: [{ title: "Rank", value: rankOf, text: true }, ...figures(rows)],
  });
}

/** @param {Io} io */
function sizes({ sizes }) {
  const titles = ["File reads", "File writes", "Other reads", "Other writes"];
  return table({
    label: "I/O by size",
    rows: sizes,
    main: true,
    sort: "Size from",
    columns: [
      figure("Size from", (row) => row.from, format.bytes),
      ...titles.map((title, i) =>
        figure(title, (/** @type {IoSizes} */ row) => row.calls[i] || null),
      ),
    ],
  });
}

/** @param {Finding[]} all */
function faults(all) {
  const item = (/** @type {Finding} */ { text, evidence }) =>
    html`<p class="notice"><${Link} to=${evidence}>${printable(text)}<//></p>`;
  return all.slice(0, MAX_FAULTS).map(item);
}

export function InputOutput() {
  const withoutRanks = { files: TABS.files, functions: TABS.functions, sizes: TABS.sizes };
  const tabs = run.nodes > 1 ? TABS : /** @type {typeof TABS} */ (withoutRanks);
  const tab = chosen("tab", tabs);
  const [whole, inScope] = [part("io"), partInScope("io")];
  if (whole === undefined || inScope === undefined) return html`<${Loading} />`;
  if (!whole) {
    const commands = [isRust ? "cargo tau run --release" : "tau run -- ./app"];
    return html`<${Empty} title="I/O was not recorded" commands=${commands}>
      On Linux this command records it, with no edits. If it is still missing, tau io says why.
    <//>`;
  }
  const io = tab === "ranks" ? whole : inScope;
  const nothing = () =>
    lacksThreadDetail()
      ? html`<${NotInFile} />`
      : html`<p class="none">This thread made no calls on files, sockets or pipes.</p>`;
  return html`<div class="toolbar">
      <${Choice} field="tab" choices=${tabs} />
      <span class="muted">${tab === "ranks" ? "Calls on files and devices" : scope()}</span>
    </div>
    ${
      io
        ? html`<${Sentences} texts=${io.heading} notes=${io.notes}>${faults(io.faults)}<//>
            ${{ files, functions, ranks, sizes }[tab](io)}`
        : nothing()
    }`;
}
