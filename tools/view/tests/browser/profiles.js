// The views of a profile. `tests/view/fixtures.rs` says where the numbers come from.

import assert from "node:assert/strict";
import { settled } from "./launch.js";
import { HOSTILE, view } from "./viewer.js";

view("advice leads to its evidence", "job file", "", async (viewer) => {
  assert.match(await viewer.text(".tiles"), /Wall time 600 ms Processes 2 Threads 2 .* Calls 54/);
  assert.match(await viewer.text("[aria-label='Wall time']"), /computing 71.7% MPI 28.3%/);
  assert.match(await viewer.text("[aria-label=Efficiency]"), /0.72 parallel efficiency/);
  await viewer.click(/sim::solve takes 500 ms on rank 0 and 350 ms on average/, "link");
  assert.deepEqual(await viewer.table("One function on every thread", "Exclusive"), [
    "500 ms",
    "200 ms",
  ]);
  await viewer.back();
  assert.equal(await viewer.text("nav [aria-current]"), "Overview");
});

for (const name of ["job file", "job served"]) {
  view("bars lead to threads and functions", name, "view=nodes", async (viewer) => {
    const tips = [];
    for (const bar of await viewer.page.locator(".stack > :first-child").all()) {
      await bar.hover();
      tips.push(await viewer.text("#tooltip dl > :nth-child(-n+2)"));
    }
    assert.deepEqual(tips, ["Mean 350 ms", "Deviation 150 ms", "0.0.0 500 ms", "1.0.0 200 ms"]);
    await viewer.click(/^1\.0\.0/, "gridcell");
    const rows = await viewer.table("Profile of the thread", "Function", "Exclusive", "Calls");
    assert.deepEqual(rows.slice(0, 2), ["MPI_Recv() | 320 ms | 10", "sim::solve | 200 ms | 10"]);
  });
}

view("the table sorts, searches and is linked", "job file", "view=functions", async (viewer) => {
  const columns = ["Function", "Share", "Inclusive", "Calls", "Per call", "Min", "Max"];
  const [first] = await viewer.table("Functions", ...columns);
  assert.equal(first, "sim::solve | 58.3% | 700 ms | 20 | 35.0 ms | 200 ms | 500 ms");
  await viewer.press("/", "s", "i", "m");
  await viewer.click(/^Inclusive/);
  await viewer.page.getByRole("treegrid").focus();
  await viewer.press("ArrowDown");
  await viewer.expectState({ fn: /^sim/ });
  await viewer.page.reload();
  await settled(viewer.page);
  const sorted = await viewer.table("Functions", "Function", "Inclusive");
  assert.deepEqual(sorted, ["sim::main | 1.20 s", "sim::solve | 700 ms"]);
  assert.match(
    await viewer.text("[aria-label=Callees]"),
    /^sim:: solve 20× 700 ms MPI_Recv\(\) 10× 320 ms/,
  );
  await viewer.click(/solve/, "link");
  assert.equal(await viewer.text("[aria-label=Callers]"), "sim:: main 20× 700 ms");
  await viewer.press("Escape");
  await viewer.click("User events");
  const events = await viewer.table("User events", "Event", "Count", "Min", "Mean", "Max");
  assert.deepEqual(events, ["Residual | 10 | 1 | 5.50 | 10"]);
});

view("async figures", "service file", "", async (viewer) => {
  assert.match(await viewer.text("[aria-label='What to fix']"), /held up other tasks/);
  await viewer.go("view=functions&tab=async");
  const columns = ["Calls", "Busy", "Suspended", "Polls", "Slow polls"];
  assert.deepEqual(await viewer.table("Async functions", ...columns), [
    "1 | 15.0 ms | 30.0 ms | 2 | 1",
  ]);
  await viewer.go("view=timeline&range=0,45e6,0,1");
  const rows = await viewer.table("Profile of the range", "Function", "Exclusive", "Calls");
  assert.equal(rows[1], "sim::solve | 15.0 ms | 1", "a resumed call is counted once");
});

view("a name stays text", "job file", new URLSearchParams({ fn: HOSTILE }), async (viewer) => {
  for (const key of "12345678") {
    await viewer.press(key);
    assert.equal(await viewer.text("aside .full"), HOSTILE);
    assert.equal(await viewer.page.locator("img").count(), 1);
  }
});

view("the call tree in three forms", "job file", "view=tree", async (viewer) => {
  const third = ({ width }) => [width * 0.3, 75];
  assert.match(await viewer.tipAt("Flame graph", third), /^sim::solve Inclusive 700 ms \(58.3%\)/);
  await viewer.page.getByRole("img", { name: "Flame graph" }).focus();
  await viewer.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter");
  assert.match(await viewer.tipAt("Flame graph", third), /^MPI_Recv\(\) Inclusive 320 ms/);
  await viewer.click("Show everything");
  await viewer.click("Flame graph");
  assert.match(await viewer.tipAt("Flame graph", ({ width }) => [width * 0.3, 15]), /^sim::solve/);
  await viewer.page.getByLabel("Thread", { exact: true }).selectOption("0.0.0");
  await viewer.click("Table");
  const rows = await viewer.table("Call tree", "Call path", "Inclusive", "Exclusive");
  assert.deepEqual(rows.slice(1, 3), ["sim::main | 600 ms | 0", "sim::solve | 500 ms | 500 ms"]);
});

view("a thousand ranks, in two metrics", "wide file", "view=nodes&fn=compute", async (viewer) => {
  const slow = ({ width }) => [240 + ((width - 256) * 700.5) / 1000, 50];
  assert.match(await viewer.tipAt("Heat map of functions and threads", slow), /Largest 900 ms/);
  await viewer.click("Histogram");
  assert.equal(await viewer.text(".histogram ol"), "999 1");
  await viewer.page.getByLabel("Metric").selectOption("PAPI_TOT_INS");
  await settled(viewer.page);
  await viewer.page.getByRole("columnheader").getByText("Exclusive").click();
  const [slowest] = await viewer.table("One function on every thread", "Thread", "Exclusive");
  assert.equal(slowest, "700.0.0 | 900,000");
});

view(
  "a histogram's bar lists its threads",
  "wide file",
  "view=nodes&tab=histogram",
  async (viewer) => {
    await viewer.click(/to 900 ms: 1 thread$/);
    assert.deepEqual(await viewer.table("One function on every thread", "Thread"), ["700.0.0"]);
    await viewer.click("700.0.0", "gridcell");
    await viewer.expectState({ fn: "compute", thread: "700.0.0" });
  },
);

view(
  "a histogram of inexact values",
  "named file",
  "view=nodes&tab=histogram&fn=inexact",
  async (viewer) => {
    assert.equal(await viewer.text(".histogram ol"), "2 1");
  },
);

view("bars sort by a small function", "named file", "view=nodes&fn=stage_19", async (viewer) => {
  await viewer.click(/^Exclusive, by function/);
  assert.deepEqual((await viewer.table("Threads", "Thread")).slice(2), ["2.0.0", "1.0.0", "0.0.0"]);
  assert.match(await viewer.text(".legend [aria-pressed=true]"), /^stage_ ?19$/);
});

view("the menu of threads says where it ends", "crowded served", "", async (viewer) => {
  const menu = viewer.page.getByLabel("Thread", { exact: true });
  await menu.selectOption("4000.0.0");
  await viewer.expectState({ thread: "4000.0.0" });
  await menu.selectOption({ label: "4 more: choose in Nodes…" });
  await viewer.expectState({ view: "nodes", tab: "bars" });
});

view("instantiations fold", "wide served", "view=functions&thread=3.0.0", async (viewer) => {
  await viewer.page.locator(".fold[data-open=false]").click();
  await settled(viewer.page);
  assert.deepEqual(
    (await viewer.table("Functions", "Function", "Exclusive", "Calls")).slice(1, 4),
    [
      "app::Grid::fill×2 | 50.0 ms | 7",
      "app::Grid<Vec<Option<String>>>::fill | 40.0 ms | 5",
      "app::Grid<f32>::fill | 10.0 ms | 2",
    ],
  );
  assert.equal(await viewer.page.getByTitle("core::option::Option<alloc::").count(), 1);
});

view("empty views say what to do", "wide file", "view=functions&tab=async", async (viewer) => {
  const advice = [await viewer.text(".empty")];
  for (const key of "456789c")
    advice.push(await viewer.press(key).then(() => viewer.text(".empty pre")));
  const expected = [
    "Only those of Rust",
    "TAU_CALLPATH=1",
    "--trace",
    "mpirun",
    "tau run",
    "tau run",
    "--workspace",
    "--baseline",
  ];
  expected.forEach((words, i) => assert.ok(advice[i].includes(words), advice[i]));
});

view("a mangled address does no harm", "job served", "", async (viewer) => {
  const junk = "tab=x&fn=x&thread=9&metric=x&sort=x&root=-1&time=9,1&range=-5,1e99,7,0&file=:";
  await viewer.go(`${junk}&bin=99&arrow=1,2,3,4,5&frame=x&space=x&process=x`);
  for (const key of "23456789c1") {
    await viewer.press(key);
    assert.doesNotMatch(await viewer.text("main"), /cannot be shown|NaN|undefined/);
  }
});
