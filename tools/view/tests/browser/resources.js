// Memory, I/O, waits, slow calls and sampled lines. Their figures must be those of the commands.

import assert from "node:assert/strict";
import * as format from "#format";
import { answers, expectRows } from "./figures.js";
import { pages, view } from "./viewer.js";

/** The texts that a value may have, as a measurement or as an estimate. */
const either = (show) => (value) => [show(value), `≈ ${show(value)}`];
const [bytes, count, time] = [format.bytes, format.count, format.time].map(either);
const unlessZero = (value, show) => (value ? show(value) : [""]);

const memoryRows = ({ functions, total }) =>
  functions.map((row) => [
    [format.percent(row.peak_bytes / total.peak_bytes)],
    ...[row.peak_bytes, row.end_bytes, row.allocated_bytes].map(bytes),
    count(row.allocations),
  ]);
const MEMORY = ["Memory by function", ["Share", "At peak", "At end", "Allocated", "Allocations"]];

/** Finds a function's name in a cell, which may hold a tag too. */
const named = (name) => ({ includes: (cell) => cell.startsWith(name) });

for (const name of ["resources file", "resources served"].filter((one) => pages[one])) {
  const { memory, memory_of_thread, io, waits, samples, summary } = answers.resources;

  view("memory is the command's", name, "view=memory", async (viewer) => {
    await expectRows(viewer, ...MEMORY, memoryRows(memory).slice(0, 3));
    const [{ peak, peak_resident }] = memory.processes.map((one) => ({
      peak: format.bytes(one.peak),
      peak_resident: format.bytes(one.peak_resident),
    }));
    assert.equal(
      await viewer.text(".legend"),
      `heap up to ${peak} resident up to ${peak_resident}`,
    );
    const history = await viewer.tipAt("Memory over time", ({ width }) => [width / 2, 20]);
    assert.match(history, /heap 27.0 MiB/);

    const below = async (share) => {
      const tips = [];
      for (let y = 10; y < 150; y += 10) {
        tips.push(await viewer.tipAt("Flame graph of memory", ({ width }) => [width * share, y]));
      }
      return tips.join("\n");
    };
    assert.match(await below(0.5), /^hold Share 88.9% At peak (≈ )?24.0 MiB At end 0 B/m);
    await viewer.click("At end");
    assert.match(await below(0.5), /^leak Share .* At end (≈ )?3.00 MiB/m);

    await viewer.go("view=memory&thread=0.0.1");
    await expectRows(viewer, ...MEMORY, memoryRows(memory_of_thread));
    await viewer.click(/leak/, "gridcell");
    assert.match(await viewer.text("aside"), /At peak (≈ )?3.00 MiB/);
    await viewer.go("view=memory&search=hold");
    assert.deepEqual(await viewer.table(MEMORY[0], "Function"), ["hold"]);
  });

  view("I/O is the command's", name, "view=io", async (viewer) => {
    const cells = (row) => [
      time(Math.round(row.time)),
      unlessZero(row.write.calls, count),
      unlessZero(row.write.bytes, bytes),
      unlessZero(row.open.calls, count),
    ];
    const titles = ["Time", "Writes", "Written", "Opens"];
    await expectRows(viewer, "I/O by file", titles, io.files.map(cells));
    const [saved] = await viewer.table("I/O by file", "Writes", "Written", "Mostly by");
    assert.equal(saved, "500 | 7.81 KiB | save");
    await viewer.click("Functions");
    await expectRows(viewer, "I/O by function", titles, io.functions.map(cells));
    await viewer.click("Sizes");
    assert.deepEqual(await viewer.table("I/O by size", "File writes"), ["500"]);
    await viewer.go("view=io&thread=0.0.1");
    assert.match(await viewer.text("main"), /This thread made no calls/);
  });

  view("waits need no trace", name, "view=waits", async (viewer) => {
    const cells = ({ waiting_in, time: lost, waits, released_by: [by] }) => [
      named(waiting_in.name),
      time(lost),
      count(waits),
      by ? [by.name] : ["", "undefined"],
    ];
    const busy = waits.locks.places.filter((place) => place.class !== "idle");
    await expectRows(
      viewer,
      "Waits",
      ["Waiting in", "Time", "Count", "Caused by"],
      busy.map(cells),
    );
    const [worst] = await viewer.table("Waits", "Waiting in", "For", "Caused by", "On", "Share");
    assert.match(
      worst,
      /^lookup \| cache in pthread_mutex_lock\(\) \| refresh \| thread 0 \| 100.0%$/,
    );
    await viewer.page.getByRole("gridcell").getByText("refresh").click();
    await viewer.expectState({ fn: "refresh" });
    assert.match(await viewer.text("aside"), /Inclusive ≈ /);
    await viewer.go("view=overview");
    // If the second thread was held up while it ran, it counts as a worker, and `compute` as serial.
    const isSerial = summary.advice[0].kind === "serial_phase";
    await viewer.click(isSerial ? /compute runs on one thread/ : /compute takes/, "link");
    await viewer.expectState({ view: isSerial ? "nodes" : "tree", fn: "compute" });
  });

  // Where the system allows no sampling, the run has no lines.
  const skip = !samples && "the run has no samples";
  const lines = async (viewer) => {
    const [source] = samples.sources;
    const rows = source.timers.flatMap((timer) => timer.rows).filter((row) => row.line === 29);
    const estimate = rows.reduce((all, row) => all + row.estimate, 0);
    const [shown, share] = [format.time(estimate), format.percent(estimate / source.estimate)];
    const listed = await viewer.table("Sampled lines", "File and line", "Estimate");
    assert.match(listed[0], /^resources.c/);
    assert.match(listed[1], new RegExp(`^29 ?compute \\| ≈ ${shown}$`));
    if (name.endsWith("file")) return assert.match(await viewer.text(".empty"), /No source text/);
    const line = await viewer.text(".code .current");
    return assert.match(line, new RegExp(`^≈ ${shown} ${share} \\d+ 29 for \\(int i`));
  };
  view("C has sampled lines", name, "view=source", lines, { skip });

  view("the heap and I/O add no metrics", name, "", async (viewer) => {
    assert.equal(await viewer.page.getByLabel("Metric").count(), 0);
    await viewer.page.setViewportSize({ width: 900, height: 700 });
    assert.ok(await viewer.page.locator("nav").evaluate((it) => it.scrollWidth <= it.clientWidth));
  });
}

for (const name of ["heat file", "service served"]) {
  view("slow calls are the command's", name, "view=functions", async (viewer) => {
    const { functions } = answers[name.split(" ")[0]].slowest;
    const own = functions.find((one) => one.p50 !== null && one.slowest.length > 1);
    await viewer.go(`view=functions&fn=${encodeURIComponent(own.name)}`);
    const [p50, p90, p99] = [own.p50, own.p90, own.p99].map(format.time);
    const panel = await viewer.text("aside");
    assert.ok(panel.includes(`Median ${p50} p90 ${p90} p99 ${p99}`), panel);
    const bars = await viewer.page
      .getByLabel("Lengths of calls")
      .locator("[aria-label]")
      .evaluateAll((all) => all.map((bar) => bar.ariaLabel.split(": ")[1].replaceAll(",", "")));
    const total = (counts) => counts.reduce((all, calls) => all + Number.parseInt(calls), 0);
    assert.equal(total(bars), total(own.histogram.map((bucket) => bucket.calls)));
    const lengths = own.slowest.map((call) => format.time(call.elapsed));
    assert.equal(await viewer.text(".slowest summary b"), lengths.join(" "));

    // The call is in the middle of the screen, on its own thread.
    const { node, context, thread, suspended } = own.slowest[0];
    await viewer.click("Show it in the timeline", "link");
    await viewer.expectState({ view: "timeline", thread: `${node}.${context}.${thread}` });
    if (suspended > 0) return;
    const address = new URLSearchParams(new URL(viewer.page.url()).hash.slice(1));
    const [from, to] = address.get("time").split(",").map(Number);
    const middle = Math.round((from + to) / 2);
    await viewer.go(`${address}&range=${middle},${middle},0,9999`);
    const stack = viewer.page.getByRole("treegrid", { name: "Call stack" });
    assert.ok(await stack.locator("[aria-selected=true]").count(), `${own.name} is not open there`);
  });
}

view("traced waits are the command's", "task-graph served", "view=waits", async (viewer) => {
  const rows = answers["task-graph"].waits.places
    .slice(0, 3)
    .map(({ lost, waits, causes: [cause] }) => [
      time(lost),
      count(waits),
      [cause ? format.percent(cause.share) : ""],
    ]);
  await expectRows(viewer, "Waits", ["Time", "Count", "Share"], rows);
});
