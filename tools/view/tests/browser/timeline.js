// The timeline, which must say the same in a file as from the server.

import assert from "node:assert/strict";
import { settled } from "./launch.js";
import { HOSTILE, view } from "./viewer.js";

const GUTTER = 168;
/** The middle of the third row of calls in each lane of the job, and of its counter's track. */
const [RANK_0, COUNTER, RANK_1] = [76, 100, 173];

/** The place of a share of the time on screen. */
const at =
  (share, y) =>
  ({ width }) => [GUTTER + share * (width - GUTTER), y];

async function drag(viewer, from, to) {
  await viewer.page.mouse.move(...(await viewer.point("Timeline", from)));
  await viewer.page.mouse.down();
  await viewer.page.mouse.move(...(await viewer.point("Timeline", to)), { steps: 2 });
  await viewer.page.mouse.up();
  await settled(viewer.page);
}

for (const name of ["job file", "job served"]) {
  view(
    "calls, counters, waits and messages",
    name,
    "view=timeline&time=0,120e6",
    async (viewer) => {
      const tip = (share, y) => viewer.tipAt("Timeline", at(share, y));
      assert.match(
        await tip(0.2, RANK_0),
        /^sim::solve<Square> Duration 50.0 ms .* On the critical path/,
      );
      assert.ok((await tip(0.47, RANK_0)).startsWith(`${HOSTILE} Duration 8.00 ms`));
      assert.equal(await tip(0.6, COUNTER), "Residual Value 10");
      assert.match(
        await tip(0.3, RANK_1),
        /^MPI_Recv.* 32.0 ms .* Waits for 0.0.0: late sender, 30.0 ms/,
      );
      const message = await tip(51 / 120, (RANK_0 + RANK_1) / 2);
      assert.equal(message, "Message from 0.0.0 to 1.0.0 Size 0.98 KiB Tag 7 In flight 2.00 ms");
      const waits = await viewer.table("Waits", "Time", "For", "Caused by");
      assert.deepEqual(waits, ["300 ms | late sender in MPI_Recv() | sim::solve"]);
      const [longest] = await viewer.table("Critical path", "Function", "Time");
      assert.equal(longest, "sim::solve | 500 ms");
      assert.match(
        await viewer.tipAt("Utilisation over time", at(35 / 600, 20)),
        /Working 50.0% .* Waiting 50.0%/,
      );
    },
  );

  view(
    "a range has a profile and a stack",
    name,
    "view=timeline&range=25e6,85e6,0,2",
    async (viewer) => {
      const rows = await viewer.table(
        "Profile of the range",
        "Function",
        "Exclusive",
        "Inclusive",
        "Calls",
      );
      assert.deepEqual(rows.slice(0, 2), [
        "sim::solve | 70.0 ms | 70.0 ms | 2",
        "MPI_Recv() | 32.0 ms | 32.0 ms | 1",
      ]);
      assert.ok(rows.includes("sim::main | 8.00 ms | 120 ms | 0"), rows);
      const stack = await viewer.table("Call stack", "Function", "Open for", "Duration");
      assert.deepEqual(stack.slice(1), [
        "sim::main | 25.0 ms | 600 ms",
        "sim::solve<Square> | 25.0 ms | 50.0 ms",
      ]);
    },
  );
}

view("keys and the mouse zoom, pan and select", "job served", "view=timeline", async (viewer) => {
  await viewer.page.mouse.move(0, 0);
  await viewer.press("w");
  await viewer.expectState({ time: "100000000,500000000" });
  await viewer.press("d");
  await viewer.expectState({ time: "160000000,560000000" });
  await viewer.press("0");
  await drag(viewer, at(0.25, 10), at(0.5, 10));
  assert.match(await viewer.text(".below h2"), /^150 ms on 2 threads/);
  await viewer.press("f", "Escape");
  await viewer.page.keyboard.down("Shift");
  await drag(viewer, at(0.1, RANK_0), at(0.6, RANK_0));
  await drag(viewer, at(0.1, RANK_0), at(0.9, RANK_0));
  await viewer.page.keyboard.up("Shift");
  await viewer.expectState({ time: /^0,/ });
  await viewer.page.keyboard.down("Control");
  await viewer.page.mouse.move(...(await viewer.point("Timeline", at(0, RANK_0))));
  await viewer.page.mouse.wheel(0, -100);
  await viewer.page.keyboard.up("Control");
  await viewer.expectState({ time: /^0,(99|100)\d{6}$/ });
  await viewer.page.mouse.click(...(await viewer.point("Timeline", at(0.4, RANK_1))));
  await settled(viewer.page);
  assert.equal(await viewer.text("aside .full"), "MPI_Recv()");
  assert.equal((await viewer.table("Call stack", "Function")).at(-1), "MPI_Recv()");
});

for (const name of ["late file", "late served"]) {
  view(
    "arrows that arrive off screen are drawn",
    name,
    "view=timeline&time=0,6e6",
    async (viewer) => {
      for (const tag of [1, 2, 3, 4, 5]) {
        const tip = await viewer.tipAt("Timeline", at(tag / 6 + 0.003, RANK_0));
        assert.match(tip, new RegExp(`^Message .* Tag ${tag} `));
      }
    },
  );
}

view("a message can be selected", "job served", "view=timeline&time=0,120e6", async (viewer) => {
  const [x, y] = await viewer.point("Timeline", at(51 / 120, (RANK_0 + RANK_1) / 2));
  await viewer.page.mouse.click(x + 6, y);
  await settled(viewer.page);
  assert.match(
    await viewer.text(".below"),
    /^Message from 0.0.0 to 1.0.0 .* Tag 7 .* Sent at 50.0/,
  );
  assert.equal((await viewer.table("Call stack", "Function")).at(-1), "MPI_Send()");
  await viewer.click("Zoom to it");
  await viewer.expectState({ time: "48000000,54000000" });
  await viewer.press("Escape");
  await viewer.expectState({ arrow: null });
});

const ELSEWHERE = "time=0,10&search=none&hide=waits,path&range=0,5,0,1&thread=1.0.0";

view("the link of some advice starts afresh", "job file", ELSEWHERE, async (viewer) => {
  await viewer.click(/Uneven ranks/, "link");
  const cleared = { time: null, search: null, hide: null, range: null };
  await viewer.expectState({ view: "nodes", fn: "sim::solve", thread: null, ...cleared });
});

view("a hand-off has an arrow", "tasks file", "view=timeline&tab=compact", async (viewer) => {
  const tip = await viewer.tipAt("Timeline", at(0.5, 54));
  assert.equal(tip, "Hand-off from 0.0.0 to 1.0.0 Taken up after 20.0 ms");
});

const CLOSE_UP = "view=timeline&time=100e6,100.01e6&range=0,100e6,0,1";

view("a file summarises a large trace", "large file", CLOSE_UP, async (viewer) => {
  assert.match(await viewer.text(".notice"), /too large for a file, which holds summaries/);
  assert.match(await viewer.tipAt("Timeline", at(0.53, RANK_0)), /^\d+ calls, mostly of sim::tick/);
  assert.match(await viewer.text(".below header"), /estimated/);
  assert.equal((await viewer.table("Profile of the range", "Exclusive"))[0], "60.0 ms");
});

view("the server has every call of it", "large served", CLOSE_UP, async (viewer) => {
  assert.equal(await viewer.page.locator(".notice").count(), 0);
  assert.match(
    await viewer.tipAt("Timeline", at(0.53, RANK_0)),
    /^sim::tick Duration 600 ns Start 100.005 000 ms/,
  );
  const [row] = await viewer.table("Profile of the range", "Function", "Exclusive", "Calls");
  assert.equal(row, "sim::tick | 60.0 ms | 100,000");
});
