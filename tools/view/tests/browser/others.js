// The communication matrix, comparisons, the source browsers and the themes.

import assert from "node:assert/strict";
import { isFirefox } from "./launch.js";
import { view } from "./viewer.js";

view("the matrix", "job file", "view=waits&tab=bytes", async (viewer) => {
  const pairs = await viewer.table("Pairs of ranks", "From", "To", "Messages", "Bytes");
  assert.deepEqual(pairs, ["0 | 1 | 10 | 9.77 KiB"]);
  const tip = await viewer.tipAt("Communication matrix", () => [64 + 140, 40 + 40]);
  assert.equal(tip, "Rank 0 → rank 1 Messages 10 Bytes 9.77 KiB");
  await viewer.click("Messages");
  assert.equal(await viewer.text(".scale"), "0 10");
  for (const thread of ["0.0.0", null]) {
    await viewer.page.mouse.click(...(await viewer.point("Communication matrix", () => [204, 80])));
    await viewer.expectState({ thread });
  }
});

view("a wait leads to its cause in the timeline", "job file", "view=waits", async (viewer) => {
  assert.deepEqual(
    await viewer.table("Waits", "Who", "Time", "Count", "Caused by", "On", "Share"),
    ["rank 1 | 300 ms | 10 | sim::solve | rank 0 | 77.5%"],
  );
  await viewer.page.getByRole("gridcell").getByRole("link").click();
  await viewer.expectState({
    view: "timeline",
    fn: "sim::solve",
    thread: "0.0.0",
    time: /^\d+,\d+$/,
  });
  assert.match(
    await viewer.tipAt("Timeline", ({ width }) => [width / 2, 173]),
    /Waits for 0.0.0: late sender/,
  );
  await viewer.go("view=waits&tab=busy");
  const calls = await viewer.table("Waits", "For", "Time", "Count");
  assert.ok(calls.includes("MPI_Recv() | 320 ms | 10"), calls);
});

view("a comparison", "job file", "view=compare", async (viewer) => {
  assert.match(await viewer.text(".tiles"), /Regression Total 800 ms → 1.20 s \+50.0%/);
  const changes = await viewer.table("Changes", "Function", "Change", "Before", "After", "What");
  assert.ok(changes.includes("sim::solve | +200 ms | 500 ms | 700 ms | slower"), changes);
  await viewer.click("Flame graph");
  const tip = await viewer.tipAt("Differential flame graph", ({ width }) => [width * 0.3, 75]);
  assert.match(tip, /^sim::solve Inclusive 500 ms → 700 ms \(\+200 ms\)/);
});

view("unlike runs are named as such", "unlike file", "view=compare", async (viewer) => {
  const programs = "These runs are of different programs: one, two.";
  assert.equal(
    await viewer.text(".notice"),
    `${programs} The runs differ in arguments: none → --fast`,
  );
  await viewer.click("Scaling");
  assert.equal(await viewer.text(".notice"), programs);
  assert.deepEqual(await viewer.table("Runs", "Workers"), ["1", "8"]);
});

view(
  "a function without source opens none",
  "job served",
  "view=source&fn=MPI_Send()",
  async (viewer) => {
    assert.match(await viewer.text(".empty"), /^Not in this workspace MPI_Send\(\) has no source/);
  },
);

view("scaling", "scaled file", "view=compare", async (viewer) => {
  assert.deepEqual(await viewer.table("Runs", "Workers", "Wall time", "Speed-up", "Efficiency"), [
    "1 | 500 ms | 1× | 100.0%",
    "2 | 300 ms | 1.67× | 83.3%",
    "4 | 200 ms | 2.5× | 62.5%",
  ]);
  assert.deepEqual(await viewer.table("Losses", "Function", "Lost", "Why"), [
    "read | 75.0 ms | serial",
  ]);
  await viewer.page.getByRole("img", { name: "Speed-up" }).locator("circle").last().hover();
  assert.equal(await viewer.text("#tooltip"), "Measured 4 ranks 2.5×");
});

view("the source browsers", "job served", "view=source", async (viewer) => {
  assert.equal(
    await viewer.text(".code .current"),
    "700 ms 700 ms 20 6 fn solve<S: Shape>(shape: &S) {",
  );
  assert.match(await viewer.text(".code"), /<\/script> stays text.* never ran 10 fn unused/);
  await viewer.click("Call graph");
  assert.match(
    await viewer.text("[aria-label='Static callers']"),
    /main 20 calls · 1.20 s inclusive/,
  );
  assert.match(await viewer.text("[aria-label='Static callees']"), /unused never ran/);
  await viewer.click("Traits");
  const traits = await viewer.table("Trait", "Trait", "Place");
  assert.deepEqual(traits.slice(3), [
    "sim::Shape | src/main.rs:15",
    "sim::Namedsupertrait | src/main.rs:14",
    "Squareimpl | src/main.rs:18",
  ]);
  await viewer.click("Instantiations");
  assert.equal(
    (await viewer.table("Generic function", "Generic function", "Calls"))[0],
    "sim::solve | 20",
  );
});

view("a file has no source text unasked", "job file", "view=source", async (viewer) => {
  assert.match(await viewer.text(".empty"), /--with-source/);
  assert.equal((await viewer.table("Files and functions", "Exclusive"))[0], "780 ms");
});

view(
  "the theme follows the system, until it is chosen",
  "job file",
  "",
  async ({ page, click }) => {
    const lightness = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    await page.emulateMedia({ colorScheme: "dark" });
    await page.locator("[data-theme=dark]").waitFor();
    assert.ok((await lightness()) < 50);
    await click("Light or dark");
    assert.ok((await lightness()) > 200);
    await click("Light or dark");
    await page.emulateMedia({ colorScheme: "light" });
  },
  { skip: isFirefox && "Firefox cannot be told to change the system's theme" },
);
