// What the page shows when its server is slow or has stopped.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, get } from "node:http";
import { afterEach } from "node:test";
import { settled } from "./launch.js";
import { pages, view } from "./viewer.js";

/** A proxy on loopback in front of the job's server. It can hold requests back, or drop them. */
const proxy = { mode: "pass", held: [] };
const server = createServer((request, response) => {
  const forward = () =>
    get(new URL(request.url, pages["job served"]), (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
  if (proxy.mode === "drop") request.socket.destroy();
  else if (proxy.mode === "hold") proxy.held.push(forward);
  else forward();
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const address = Object.assign(new URL(pages["job served"]), { port: server.address().port });
pages["job behind a proxy"] = address.href;

function resume() {
  proxy.mode = "pass";
  proxy.held.splice(0).forEach((forward) => forward());
}

afterEach(resume);

const RANGE = "view=timeline&range=25e6,85e6,0,2";

view("a stopped server gives a message", "job behind a proxy", RANGE, async (viewer) => {
  viewer.allowError(/Failed to load resource/);
  proxy.mode = "drop";
  await viewer.press("r");
  assert.match(await viewer.text("main"), /^This cannot be shown The server does not answer/);
  await viewer.press("2");
  assert.match(await viewer.text("main"), /The server does not answer/);
  await viewer.go("view=tree&fn=sim::solve");
  assert.match(await viewer.text("aside"), /The server does not answer/);
  assert.match(await viewer.text("nav"), /Overview/);
  await viewer.go("view=nodes");
  resume();
  await viewer.click("Try again");
  assert.equal((await viewer.table("Threads", "Total")).at(-1), "600 ms");
});

view("a slow server shows no earlier figures", "job behind a proxy", RANGE, async (viewer) => {
  assert.match(await viewer.text(".below"), /^60.0 ms on 2 threads .* 70.0 ms/);
  proxy.mode = "hold";
  await viewer.page.keyboard.press("r");
  await viewer.page.getByText("600 ms on 2 threads").waitFor();
  const below = await viewer.text(".below");
  await viewer.page.keyboard.press("w");
  await viewer.page.locator(".toolbar").getByText("Loading…").waitFor();
  resume();
  assert.match(below, /^600 ms on 2 threads Loading… Call stack .* Loading…$/);
  await settled(viewer.page);
  assert.equal((await viewer.table("Profile of the range", "Exclusive"))[0], "700 ms");
});
