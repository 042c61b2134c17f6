// Starts the browser, and waits for the page.

import { basename } from "node:path";
import { chromium, firefox } from "playwright-core";

/** $BROWSER_PROGRAM is the path of Chromium or of Firefox. */
const executablePath = process.env.BROWSER_PROGRAM;

export const isFirefox = basename(executablePath).includes("firefox");

export function launch() {
  // This channel drives an unpatched Firefox through WebDriver BiDi.
  if (isFirefox) return firefox.launch({ executablePath, channel: "moz-firefox" });
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Waits until the page has drawn everything that it has asked for. */
export function settled(page) {
  return page.evaluate(async () => {
    const frame = () => new Promise((done) => requestAnimationFrame(done));
    const isBusy = () =>
      !document.querySelector("main") || document.querySelector("[aria-busy=true]");
    const deadline = performance.now() + 60_000;
    for (let idleFrames = 0; idleFrames < 2; idleFrames = isBusy() ? 0 : idleFrames + 1) {
      if (performance.now() > deadline) throw new Error(`still loading: ${location.hash}`);
      await frame();
    }
  });
}
