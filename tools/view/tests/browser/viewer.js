// The viewer as a user meets it. Any error, or any request to another place, fails the test.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, settled } from "./chromium.js";

export const HOSTILE = '</script><img src=x onerror="window.attacked=1"><!--';

const pages = JSON.parse(process.env.PAGES);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
page.setDefaultTimeout(60_000);
after(() => browser.close());

let faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => {
  if (message.type() === "error" && !message.text().includes("404")) faults.push(message.text());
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
export function view(title, name, address, body) {
  test(`${title} (${name})`, async () => {
    faults = [];
    await page.goto("about:blank");
    await page.goto(`${pages[name]}#${address}`);
    await settled(page);
    await body(viewer);
    assert.deepEqual(faults, []);
    assert.equal(await page.evaluate(() => window.attacked), undefined);
  });
}
