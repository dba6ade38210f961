// Drives the page in Chromium against the real server. CHAT and CHROMIUM name the two programs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import http from "node:http";
import net from "node:net";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const FILES = ["/index.html", "/chat.js", "/session.js", "/frames.js"];

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const site = http.createServer(async (request, response) => {
  const [path] = request.url.split("?");
  if (!FILES.includes(path)) return response.writeHead(404).end();
  response.setHeader("content-type", path.endsWith(".js") ? "text/javascript" : "text/html");
  response.end(await readFile(new URL(`.${path}`, import.meta.url)));
});
const sitePort = await listen(site);
after(async () => {
  await browser.close();
  site.close();
});

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

async function startChat(t) {
  const child = spawn(process.env.CHAT, ["ws://127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  const [line] = await once(createInterface(child.stdout), "line");
  return { child, port: Number(new URL(line.replace("listening on ", "")).port) };
}

/** A network that can swallow bytes, and can go away and come back. */
async function startNetwork(t, port) {
  const sockets = [];
  const network = { isDown: false, swallows: false, cut: () => sockets.splice(0).forEach((s) => s.destroy()) };
  const server = net.createServer((near) => {
    if (network.isDown) return near.destroy();
    const far = net.connect(port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.push(from);
      from.on("data", (bytes) => network.swallows || to.write(bytes));
      from.on("error", () => to.destroy()).on("end", () => to.end());
    }
  });
  network.port = await listen(server);
  t.after(() => server.close() && network.cut());
  return network;
}

async function open(t, port) {
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => page.close().then(() => assert.deepEqual(errors, [])));
  await page.goto(`http://127.0.0.1:${sitePort}/index.html?server=ws://127.0.0.1:${port}`);
  return page;
}

const status = (page, text) => page.getByRole("status").filter({ hasText: text }).waitFor();

async function say(page, text) {
  await page.getByLabel("Message").fill(text);
  await page.keyboard.press("Enter");
}

async function expectLines(page, texts) {
  const lines = page.locator("#lines > div");
  await lines.nth(texts.length - 1).waitFor();
  const shown = await lines.allTextContents();
  assert.deepEqual(shown.map((line) => line.replace(/^\S+: /, "")), texts);
}

/** Two pages that are both in the room. The first has the lines "one" and "two", the second "two". */
async function meet(t, firstPort, secondPort) {
  const ada = await open(t, firstPort);
  await say(ada, "one");
  await expectLines(ada, ["one"]);
  const kit = await open(t, secondPort);
  await say(kit, "two");
  await expectLines(ada, ["one", "two"]);
  await expectLines(kit, ["two"]);
  return [ada, kit];
}

test("two pages talk, long lines inflate, and markup stays text", async (t) => {
  const { port } = await startChat(t);
  const [ada, kit] = await meet(t, port, port);
  const texts = ["你好 😀", "la ".repeat(1000), '<img src=x onerror="document.title=1"><b>hi</b>'];
  for (const text of texts) await say(ada, text);
  await expectLines(kit, ["two", ...texts]);
  assert.equal(await kit.locator("#lines img, #lines b").count(), 0);
});

test("a cut loses and repeats nothing, in either direction", async (t) => {
  const { port } = await startChat(t);
  const network = await startNetwork(t, port);
  const [ada, kit] = await meet(t, network.port, port);

  network.swallows = true;
  await say(ada, "swallowed on the way out");
  await say(kit, "swallowed on the way in");
  await expectLines(kit, ["two", "swallowed on the way in"]);
  network.isDown = true;
  network.cut();
  await status(ada, "reconnecting");
  await say(ada, "typed while down");
  network.isDown = network.swallows = false;

  await status(ada, /^connected/);
  await say(ada, "back");
  const texts = ["two", "swallowed on the way in", "swallowed on the way out", "typed while down", "back"];
  await expectLines(kit, texts);
  await expectLines(ada, ["one", ...texts]);
});

test("more than a window's worth goes both ways before a close", async (t) => {
  const { port } = await startChat(t);
  const page = await open(t, port);
  const outcome = await page.evaluate(async (url) => {
    const { Session } = await import("./session.js");
    const body = Uint8Array.from({ length: 60_000 }, () => 33 + Math.random() * 90);
    let count = 0;
    return new Promise((resolve) => {
      const session = new Session(url, {
        onMessage: () => ++count === 25 && session.close(),
        onLink() {},
        onEnd: (reason) => resolve({ count, reason }),
      });
      for (let index = 0; index < 25; index++) session.send(1, body);
    });
  }, `ws://127.0.0.1:${port}`);
  assert.deepEqual(outcome, { count: 25, reason: "closed" });
});

test("the page says why its session has ended", async (t) => {
  const { child, port } = await startChat(t);
  const [ada] = await meet(t, port, port);
  child.kill("SIGTERM");
  await status(ada, "ended: restarting");
});
