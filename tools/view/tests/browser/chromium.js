// Starts Chromium, and reads what the viewer shows.

import { chromium } from "playwright-core";

/** The program is named by $CHROMIUM. */
export function launch() {
  const args = ["--disable-gpu", "--disable-quic"];
  return chromium.launch({ executablePath: process.env.CHROMIUM, args });
}

/** Waits until the page has drawn everything that it has asked for. */
export function settled(page) {
  return page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const isBusy = () =>
      !document.querySelector("main") || document.querySelector("[aria-busy=true]");
    for (let calm = 0; calm < 2; calm = isBusy() ? 0 : calm + 1) await frame();
  });
}
