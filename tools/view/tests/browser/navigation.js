// History, reloading, the keyboard and the side panel.

import assert from "node:assert/strict";
import { settled } from "./launch.js";
import { view } from "./viewer.js";

view("Back undoes a zoom, and colours keep it", "job file", "view=tree", async (viewer) => {
  await viewer.doubleClick(...(await viewer.point("Flame graph", () => [200, 75])));
  await viewer.expectState({ root: "2" });
  await viewer.page.getByLabel("Colour").selectOption("group");
  await viewer.expectState({ root: "2", colour: "group" });
  await viewer.back();
  await viewer.expectState({ view: "tree", root: null });

  await viewer.press("5", "w");
  assert.match(await viewer.text("main"), /events/);
  await viewer.expectState({ time: /^\d+,\d+$/ });
  await viewer.back();
  await viewer.expectState({ view: "timeline", time: null });
});

const COMPUTE = "view=nodes&tab=bars&fn=compute";

view("a reload keeps scrolling, order and theme", "wide served", COMPUTE, async (viewer) => {
  const { page } = viewer;
  const threads = page.getByRole("treegrid", { name: "Threads", exact: true });
  await viewer.click("Light or dark");
  await page.locator(".below").getByRole("button", { name: "Exclusive" }).click();
  await threads.evaluate((table) => table.scrollTo(0, 2600));
  await page.waitForFunction(() => Object.values(history.state).includes(2600));
  await page.reload();
  await settled(page);
  assert.equal(await threads.evaluate((table) => table.scrollTop), 2600);
  assert.equal((await viewer.table("One function on every thread", "Thread"))[0], "700.0.0");
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await viewer.click("Light or dark");
});

view(
  "the timeline's keys work wherever the focus is",
  "job file",
  "view=timeline",
  async (viewer) => {
    const { page } = viewer;
    const takeFocus = [
      () => viewer.go("view=timeline&fn=sim::main").then(() => viewer.click("Close")),
      () => viewer.press("/", "s", "Enter"),
      () => viewer.press("/", "Escape"),
      () => page.getByLabel("Thread", { exact: true }).focus(),
    ];
    for (const action of takeFocus) {
      await action();
      await viewer.press("w");
      await viewer.expectState({ time: /,/ });
      await viewer.press("0");
      await viewer.expectState({ time: null });
    }
  },
);

view("arrow keys move from the selected row", "job file", "view=functions", async (viewer) => {
  const names = await viewer.table("Functions", "Function");
  await viewer.click(/solve/, "gridcell");
  await viewer.go(`view=functions&fn=${names[1]}`);
  await viewer.page.getByRole("treegrid").focus();
  await viewer.press("ArrowUp");
  await viewer.expectState({ fn: names[0] });
  await viewer.go(`view=functions&fn=${names[1]}`);
  await viewer.press("ArrowDown");
  assert.equal(await viewer.page.locator(".cursor").getAttribute("aria-rowindex"), "4");
  assert.equal(await viewer.page.locator(".cursor").getAttribute("aria-selected"), "true");
});

view("a double-click is not caught by the panel", "job file", "view=tree", async (viewer) => {
  // This box is where the panel opens.
  const [x, y] = await viewer.point("Flame graph", ({ width }) => [width * 0.8, 75]);
  await viewer.doubleClick(x, y);
  await viewer.expectState({ view: "tree", fn: "MPI_Recv()", root: /\d/ });
});

view("a narrow window has room for figures and code", "job served", "", async (viewer) => {
  const rightEdge = async (locator) => {
    const { x, width } = await locator.first().boundingBox();
    return x + width;
  };
  await viewer.page.setViewportSize({ width: 900, height: 700 });
  await viewer.go("view=functions&fn=sim::solve");
  const main = viewer.page.locator("main");
  assert.equal(await rightEdge(main), 900);
  assert.ok((await rightEdge(viewer.page.getByRole("button", { name: "Calls" }))) < 900);
  await viewer.press("9");
  assert.equal(await rightEdge(viewer.page.locator(".code")), 900);
  assert.ok((await rightEdge(viewer.page.locator(".current code"))) < 900);
  assert.match(await viewer.text("aside"), /Exclusive 700 ms/);
});
