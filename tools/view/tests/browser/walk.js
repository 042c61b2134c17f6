// Opens every tab of every view of the real runs, and makes seeded random clicks and key presses in
// each. Any error in the console, or any view that shows nothing, fails the test.

import assert from "node:assert/strict";
import { settled } from "./launch.js";
import { pages, view } from "./viewer.js";

/** The random actions in each tab. */
const ACTIONS = Number(process.env.WALK_ACTIONS);

const KEYS = "w s a d r f 0 Enter Escape ArrowUp ArrowDown ArrowLeft ArrowRight End".split(" ");
const VIEW_KEYS = [..."123456789c"];
const TARGETS =
  "main :is(canvas, button, .body > *, .stack > i, .code .margin), aside :is(li a, summary)";

/** A linear congruential generator of numbers from 0 up to 1. */
function generator(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** Runs in the page, and returns what is wrong with the view, if anything. */
function inspect() {
  const main = document.querySelector("main");
  const text = document.querySelector(".workspace").innerText;
  const words = /.*(cannot be shown|\bNaN\b|\bundefined\b|\bInfinity\b|\[object ).*/;
  const code = main.querySelector(".code")?.innerText ?? "";
  const fault = words.exec(text.replace(code, ""))?.[0];
  const isBlank = (canvas) =>
    canvas.width * canvas.height === 0 ||
    !canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  const blank = Array.from(main.querySelectorAll("canvas")).find(isBlank);
  const content = main.querySelector("canvas, .body > *, .histogram i, .empty h2, .none");
  return fault ?? (blank && `${blank.ariaLabel} is blank`) ?? (content ? undefined : "no content");
}

/** Runs in the page, and returns a point on one of the targets that are on screen. */
function randomPoint([selector, choice, across, down]) {
  const boxes = Array.from(document.querySelectorAll(selector), (one) =>
    one.getBoundingClientRect(),
  );
  const onScreen = boxes.filter(
    (box) => box.width > 0 && box.top > 0 && box.top < innerHeight - 30,
  );
  // Large targets are chosen more often, so that a canvas is not outnumbered by a table's rows.
  const weights = onScreen.map((box) => Math.sqrt(box.width * box.height));
  let left = choice * weights.reduce((a, b) => a + b, 0);
  const box = onScreen.find((_, i) => (left -= weights[i]) <= 0);
  if (!box) return [5, 5];
  const [right, bottom] = [Math.min(box.right, innerWidth), Math.min(box.bottom, innerHeight)];
  return [box.left + across * (right - box.left - 1), box.top + down * (bottom - box.top - 1)];
}

async function act(page, random) {
  const kind = random();
  if (kind < 0.25) return page.keyboard.press(KEYS[Math.floor(random() * KEYS.length)]);
  const [x, y] = await page.evaluate(randomPoint, [TARGETS, random(), random(), random()]);
  if (kind < 0.75) return page.mouse.click(x, y);
  if (kind < 0.85) return page.mouse.dblclick(x, y);
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x * random(), y);
  return page.mouse.up();
}

// Unless the walk is a long one, each run is walked in one form, as a file or served in turn.
const walked = Object.keys(pages).filter((_, i) => ACTIONS > 1 || i % 4 === 0 || i % 4 === 3);

walked.forEach((name, seed) =>
  view("a walk through every view", name, "", async ({ page, press }) => {
    const random = generator(seed + 1);
    const check = async () => {
      await settled(page);
      assert.equal(await page.evaluate(inspect), undefined, page.url());
    };
    const tabs = page.locator("main .toolbar .choice:not(.hint) button");
    assert.equal(await page.locator("nav a").count(), VIEW_KEYS.length);
    for (const key of VIEW_KEYS) {
      await press(key);
      for (let tab = 0; tab === 0 || tab < (await tabs.count()); tab++) {
        if (await tabs.count()) await tabs.nth(tab).dispatchEvent("click");
        await check();
        for (let action = 0; action < ACTIONS; action++) {
          await act(page, random);
          await check();
        }
        // A click may have followed a link into another view.
        await page.keyboard.press(key);
      }
    }
  }),
);
