// Samples in the call tree.

import assert from "node:assert/strict";
import { HOSTILE, view } from "./viewer.js";

const rows = (viewer) => viewer.table("Call tree", "Call path", "Inclusive", "Samples");

view("the samples of a source", "sampled file", "view=tree&tab=table", async (viewer) => {
  await viewer.click("Samples of CPU_TIME");
  assert.deepEqual(await rows(viewer), [
    ".TAU applicationtimer | ≈ 300 ms | 300",
    "[unknown callers]missing | ≈ 300 ms | 300",
    "outerkernel | ≈ 300 ms | 300",
    `${HOSTILE}kernel | ≈ 200 ms | 200`,
  ]);
  await viewer.click("Icicle");
  const tip = await viewer.tipAt("Flame graph", ({ width }) => [width * 0.3, 105]);
  assert.match(tip, /Estimate ≈ 200 ms \(66.7%\) Samples 200/);
  await viewer.click("Samples of faults");
  assert.match(await viewer.text(".empty"), /No samples/);
});

view(
  "a native frame can be selected",
  "sampled file",
  "view=tree&tab=table&samples=CPU_TIME",
  async (viewer) => {
    await viewer.click(/outer/, "gridcell");
    assert.match(
      await viewer.text("[aria-selected=true]"),
      /^outer kernel [^a-z]+ ms [^a-z]+ ms 300$/,
    );
    assert.match(
      await viewer.text("aside"),
      /^outer .* Exclusive ≈ 100 ms 33.3% Inclusive ≈ 300 ms/,
    );
  },
);

view(
  "one thread's samples",
  "sampled served",
  "view=tree&tab=table&samples=CPU_TIME&thread=0.0.0",
  async (viewer) => {
    assert.equal((await rows(viewer)).at(-1), "outerkernel | ≈ 100 ms | 100");
  },
);
