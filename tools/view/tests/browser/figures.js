// The page's figures must be those of the commands, whose JSON is in `answers`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import * as format from "#format";
import { view } from "./viewer.js";

export const answers = JSON.parse(readFileSync(process.env.ANSWERS));

/**
 * The texts that may stand for a value. A trace has whole nanoseconds where the profile has
 * fractions, so a value next to a rounding boundary may be shown as either neighbour.
 */
const near = (show) => (value) => [0.9995, 1, 1.0005].map((factor) => show(value * factor));
const [percent, time] = [format.percent, format.time].map(near);
const count = (value) => [format.count(value)];

/** Requires the table to have each of the `expected` rows, in any order. */
export async function expectRows(viewer, label, titles, expected) {
  const shown = await viewer.table(label, ...titles);
  assert.ok(expected.length > 0, `the command gave no rows for ${label}`);
  for (const cells of expected) {
    const fits = (row) => row.split(" | ").every((cell, i) => cells[i].includes(cell));
    assert.ok(shown.some(fits), `${label} lacks\n${cells.join(" | ")}\nin\n${shown.join("\n")}`);
  }
}

const COLUMNS = ["Share", "Exclusive", "Inclusive", "Calls"];
const cells = (row) => [
  percent(row.share),
  time(row.exclusive),
  time(row.inclusive),
  count(row.calls),
];

for (const run of ["heat", "service", "task-graph"]) {
  for (const form of ["file", "served"]) {
    view("the figures are the commands'", `${run} ${form}`, "view=functions", async (viewer) => {
      const { report, tree, waits, path } = answers[run];
      const rows = report.rows.map((row) => ({ ...row, share: row.exclusive / report.total }));
      await expectRows(viewer, "Functions", COLUMNS, rows.map(cells));

      await viewer.go("view=tree&tab=table");
      const large = tree.rows.filter((node) => node.share > 0.05);
      await expectRows(viewer, "Call tree", COLUMNS, large.map(cells));

      await viewer.go("view=timeline");
      if (run === "task-graph") {
        const onPath = path.functions.filter((row) => row.share > 0.05);
        const pathRows = onPath.map((row) => [percent(row.share), time(row.on_path)]);
        await expectRows(viewer, "Critical path", ["Share", "Time"], pathRows);
        const waitRows = waits.places.slice(0, 3).map((place) => [time(place.lost)]);
        await expectRows(viewer, "Waits", ["Time"], waitRows);
      }
      await viewer.press("r");
      await expectRows(viewer, "Profile of the range", COLUMNS, rows.slice(0, 6).map(cells));
    });
  }
}

view("async figures are the command's", "service file", "view=functions&tab=async", (viewer) => {
  const rows = answers.service.async.functions.map((row) => [
    ...[row.calls, row.cancelled, row.polls].map(count),
    ...[row.busy, row.suspended, row.p99].map(time),
  ]);
  const titles = ["Calls", "Cancelled", "Polls", "Busy", "Suspended", "p99"];
  return expectRows(viewer, "Async functions", titles, rows);
});
