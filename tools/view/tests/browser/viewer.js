// Helpers that use the viewer as a person does. Any error, or a request to another site, fails a test.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { inspect } from "node:util";
import { isFirefox, launch, settled } from "./launch.js";

export const HOSTILE = '</script><img src=x onerror="window.attacked=1"><!--';

/** How long to wait for something that should happen, in milliseconds. */
const TIMEOUT = 15_000;

export const pages = JSON.parse(process.env.PAGES);
const browser = await launch();
const viewport = { width: 1400, height: 900 };
const page = await browser.newPage({ viewport });
page.setDefaultTimeout(TIMEOUT);
after(() => browser.close());

let faults = [];
let allowed = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => {
  if (message.type() === "error") faults.push(message.text());
});
page.on("request", (request) => {
  const own = [...Object.values(pages), "data:"].some((url) => request.url().startsWith(url));
  if (!own) faults.push(`a request to ${request.url()}`);
});

const tidy = (text) => text.replace(/\s+/g, " ").trim();

const viewer = {
  page,

  async press(...keys) {
    for (const key of keys) {
      await page.keyboard.press(key);
      await settled(page);
    }
  },

  /** Goes to an address within the page, without loading it again. */
  async go(address) {
    await page.evaluate((hash) => (location.hash = hash), address);
    await settled(page);
  },

  /** A double-click, with the page drawn again between its two clicks. */
  async doubleClick(x, y) {
    await page.mouse.click(x, y);
    await settled(page);
    if (!isFirefox) {
      await page.mouse.down({ clickCount: 2 });
      return page.mouse.up({ clickCount: 2 });
    }
    // Firefox's driver cannot mark a click as a second one, so the events are made in the page.
    return page.evaluate(
      ([clientX, clientY]) => {
        const init = { clientX, clientY, detail: 2, bubbles: true, cancelable: true };
        for (const type of ["mousedown", "click", "dblclick"]) {
          document.elementFromPoint(clientX, clientY).dispatchEvent(new MouseEvent(type, init));
        }
      },
      [x, y],
    );
  },

  async back() {
    await page.evaluate(
      () =>
        new Promise((done) => {
          addEventListener("popstate", () => done(), { once: true });
          history.back();
        }),
    );
    await settled(page);
  },

  /** Waits until the address has these fields. Each is a text, a pattern, or null for none. */
  async expectState(fields) {
    const differs = (given) =>
      Object.entries(fields).some(([key, value]) =>
        value instanceof RegExp ? !value.test(given.get(key) ?? "") : given.get(key) !== value,
      );
    for (const deadline = Date.now() + TIMEOUT; ; await settled(page)) {
      const hash = await page.evaluate(() => location.hash);
      if (!differs(new URLSearchParams(hash.slice(1)))) return settled(page);
      assert.ok(Date.now() < deadline, `${hash} lacks ${inspect(fields)}`);
    }
  },

  allowError(pattern) {
    allowed.push(pattern);
  },

  async click(name, role = "button") {
    await page
      .getByRole(role, { name, exact: typeof name === "string" })
      .first()
      .click();
    await settled(page);
  },

  async text(selector) {
    return tidy((await page.locator(selector).allInnerTexts()).join(" "));
  },

  /** Some columns of a table's rows, with the cells of each row joined by bars. */
  async table(label, ...titles) {
    const [head, ...rows] = await page
      .getByRole("treegrid", { name: label, exact: true })
      .evaluate((grid) =>
        Array.from(grid.querySelectorAll("[role=row]"), (row) =>
          Array.from(row.children, (cell) => cell.textContent),
        ),
      );
    return rows.map((row) =>
      titles.map((title) => tidy(row[head.map(tidy).indexOf(title)])).join(" | "),
    );
  },

  /** The point on the page that `place` chooses on a canvas of some size. */
  async point(label, place) {
    const box = await page.getByRole("img", { name: label, exact: true }).boundingBox();
    const [x, y] = place(box);
    return [box.x + x, box.y + y];
  },

  async tipAt(label, place) {
    await page.mouse.move(...(await this.point(label, place)));
    return this.text("#tooltip");
  },
};

/** A test that starts on one of the pages, at an address. */
export function view(title, name, address, body, options = {}) {
  test(`${title} (${name})`, options, async () => {
    await page.goto("about:blank");
    await page.setViewportSize(viewport);
    [faults, allowed] = [[], []];
    await page.goto(`${pages[name]}#${address}`);
    await settled(page);
    await body(viewer);
    assert.deepEqual(
      faults.filter((text) => !allowed.some((one) => one.test(text))),
      [],
    );
    assert.equal(await page.evaluate(() => window.attacked), undefined);
  });
}
