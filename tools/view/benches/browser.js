// Times the page in Chromium, and prints the milliseconds. Arguments: a view, and an address.

import { launch, settled } from "../tests/browser/launch.js";

const [view, url] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1600, height: 900 } });
await page.goto(`${url}#view=${view}&tab=${view === "timeline" ? "nested" : ""}`);
await settled(page);

/** From a key until the detail that it asked for is on the canvas. */
async function timeKey(key) {
  const lanes = document.querySelector(".lanes");
  const began = performance.now();
  await new Promise((done) => {
    const observer = new MutationObserver(() => {
      if (lanes.ariaBusy === "false") done(observer.disconnect());
    });
    observer.observe(lanes, { attributeFilter: ["aria-busy"] });
    lanes.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  });
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}

const times = [];
if (view === "timeline") {
  for (const key of "wwwd".repeat(10)) {
    times.push(await page.evaluate(timeKey, key));
    await settled(page);
  }
} else {
  times.push(await page.evaluate(() => performance.now()));
}
console.log(JSON.stringify(times));
await browser.close();
