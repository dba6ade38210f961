// The page: a client of ../chat.rs. Add ?server=ws://host:port to use another address.

import { Session } from "./session.js";

const LINE = 1;

const status = /** @type {HTMLElement} */ (document.querySelector("#status"));
const lines = /** @type {HTMLElement} */ (document.querySelector("#lines"));
const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));

const url = new URLSearchParams(location.search).get("server") ?? "ws://127.0.0.1:7001";
const session = new Session(url, {
  onMessage(id, body) {
    if (id !== LINE) return;
    const line = document.createElement("div");
    // Never innerHTML: this is another person's text.
    line.textContent = new TextDecoder().decode(body);
    lines.append(line);
    line.scrollIntoView();
  },
  onLink(isUp) {
    status.textContent = isUp ? "connected" : "reconnecting";
  },
  onEnd(reason) {
    status.textContent = `ended: ${reason}`;
    form.inert = true;
  },
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  session.send(LINE, new TextEncoder().encode(input.value));
  form.reset();
});
addEventListener("pagehide", () => session.close());
