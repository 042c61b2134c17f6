// Links from the selection into Source, and from advice, in real runs.

import assert from "node:assert/strict";
import { view } from "./viewer.js";

const file = (viewer) => viewer.text(".panel.grows h2").then((text) => text.replace(" ", ""));

// A benchmark has a `heat::main` too, and the task that `main` starts has the same place.
view(
  "Source opens the code that ran",
  "heat served",
  "view=source&fn=heat::main",
  async (viewer) => {
    assert.equal(await file(viewer), "examples/src/bin/heat/main.rs");
    assert.match(await viewer.text(".code .current"), / 1 \d+ fn main\(\)/);
    await viewer.click(/solve/, "link");
    assert.equal(await file(viewer), "examples/src/bin/heat/solver.rs");
    await viewer.click("Call graph");
    assert.match(await viewer.text(".focus"), /solve/);
  },
);

const SCOPE = "view=source&fn=wait for clients";

view("Source opens a scope's line", "service served", SCOPE, async (viewer) => {
  assert.match(await viewer.text(".code .current"), /tau::scope!\("wait for clients"\)/);
});

view(
  "a device's function has figures",
  "task-graph file",
  "view=tree&fn=cluster",
  async (viewer) => {
    assert.match(await viewer.text("aside"), /ALL LOGICAL TRACKS Exclusive .* Calls 2/i);
  },
);

view("the function of some advice has figures", "task-graph served", "", async (viewer) => {
  const advice = viewer.page.getByLabel("What to fix").getByRole("link");
  const links = await advice.evaluateAll((all) => all.map((link) => link.hash.slice(1)));
  assert.ok(links.length >= 1, links);
  for (const link of links) {
    await viewer.go(link);
    assert.match(await viewer.text("aside"), /Exclusive/, link);
  }
});
