// Long names, and the search for them.

import assert from "node:assert/strict";
import { view } from "./viewer.js";

/** The parts of each name that are on screen uncut. */
const uncut = (page, selector) =>
  page.locator(`${selector} .name`).evaluateAll((names) =>
    names.map((name) =>
      Array.from(name.querySelectorAll(".path, .start, .tail"))
        .filter((part) => part.scrollWidth <= part.clientWidth)
        .map((part) => part.textContent)
        .join(""),
    ),
  );

view("names are cut where they are alike", "named file", "view=nodes", async (viewer) => {
  const legend = await uncut(viewer.page, ".legend");
  assert.deepEqual(legend.slice(0, 2), ["26, 37>]", "80, 95>]"]);
  await viewer.go("view=functions&fn=app::sort");
  assert.deepEqual(await uncut(viewer.page, "[aria-label=Instantiations]"), [
    "f32>>>>>",
    "f64>>>>>",
  ]);
});

view("a file keeps its name", "job served", "view=source", async (viewer) => {
  assert.equal((await uncut(viewer.page, ".list")).at(-1), "innermost.rs");
});

view("a type is found in every view", "named file", "view=functions", async (viewer) => {
  await viewer.page.getByLabel("Search").fill("F32 ");
  await viewer.press("Enter");
  assert.equal((await viewer.table("Functions", "Function"))[0], "app::sort×2");
  await viewer.press("2");
  assert.equal(await viewer.text(".legend"), "app:: sort");
});

view("the call tree is searched by type", "job file", "view=tree&tab=table", async (viewer) => {
  await viewer.page.getByLabel("Search").fill("square ");
  await viewer.press("Enter");
  const found = await viewer.table("Call tree", "Call path");
  assert.deepEqual(found, [".TAU application", "sim::main", "sim::solve"]);
  await viewer.press("5");
  assert.deepEqual(await viewer.table("Critical path", "Function"), ["sim::solve"]);
  await viewer.go("view=timeline&search=sim::tick");
  assert.deepEqual(await viewer.table("Waits", "Time"), []);
});
