// A client of the native wire over WebSocket, with resume. It sends no requests, and does not
// compress what it sends. See docs/native-wire.md.

import { COMPRESSED, Deframer, MAX_MESSAGE, PREFACE, Type, frame, inflate } from "./frames.js";

/** @import { Bytes, Reader } from "./frames.js" */

/**
 * @typedef {object} Listener
 * @property {(id: number, body: Bytes) => void} onMessage
 * @property {(isUp: boolean) => void} onLink The session has begun or resumed, or has been cut.
 * @property {(reason: string) => void} onEnd Nothing follows.
 */

const WINDOW = 1 << 20;
const BACKLOG = 4 << 20;
const HANDSHAKE_MS = 5000;
const CLOSE_MS = 5000;
const VIOLATION = 5;
const CLOSE_NAMES = [
  ...["closed", "kicked", "replaced", "restarting", "slow consumer", "violation", "handler failed"],
  ...["timed out", "refused", "overloaded", "session lost", "connection lost", "cluster failed"],
];

export class Session {
  #url;
  #listener;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Bytes | undefined} The locator and the token. */
  #ticket;
  #terms = { window: 0, heartbeat: 0, silence: 0, resumeWindow: 0 };
  #isUp = false;
  #isClosing = false;
  #hasEnded = false;
  #attempt = 0;
  #failures = 0;
  /** @type {Record<string, number | undefined>} */
  #timers = {};

  #received = 0;
  #handled = 0;
  /** Inflating is asynchronous, so messages wait their turn on this chain. */
  #inbox = Promise.resolve();

  /** @type {{ start: number, bytes: Bytes }[]} Frames that no Ack covers yet. */
  #outbox = [];
  #queued = 0;
  #written = 0;
  #acknowledged = 0;

  /**
   * @param {string} url
   * @param {Listener} listener
   */
  constructor(url, listener) {
    this.#url = url;
    this.#listener = listener;
    this.#connect();
  }

  /**
   * Queues a message, also while the connection is down.
   * @param {number} id
   * @param {Bytes} body
   */
  send(id, body) {
    if (this.#isClosing || this.#hasEnded) throw new Error("the session has ended");
    if (body.length > MAX_MESSAGE) throw new Error(`a body has at most ${MAX_MESSAGE} bytes`);
    if (this.#queued - this.#acknowledged > BACKLOG) throw new Error("the send queue is full");
    const bytes = frame(Type.MESSAGE, id, body);
    this.#outbox.push({ start: this.#queued, bytes });
    this.#queued += bytes.length;
    this.#flush();
  }

  /** Closes after what is queued. */
  close() {
    if (this.#isClosing || this.#hasEnded) return;
    this.#isClosing = true;
    this.#after("close", CLOSE_MS, () => this.#end("timed out"));
    this.#flush(true);
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(this.#url));
    const deframer = new Deframer();
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      socket.send(PREFACE);
      if (this.#ticket) socket.send(frame(Type.RESUME, this.#ticket, ++this.#attempt, this.#received));
      else socket.send(frame(Type.HELLO, WINDOW, 0, 0));
    };
    socket.onmessage = ({ data }) => {
      try {
        for (const { type, payload, size } of deframer.push(new Uint8Array(data))) {
          if (this.#socket === socket) this.#receive(type, payload, size);
        }
        if (this.#isUp) this.#after("silence", this.#terms.silence, () => this.#cut());
      } catch (error) {
        this.#violation(error);
      }
    };
    socket.onclose = () => this.#cut();
    this.#after("silence", HANDSHAKE_MS, () => this.#cut());
  }

  /**
   * @param {number} type
   * @param {Reader} payload
   * @param {number} size
   */
  #receive(type, payload, size) {
    if (type === Type.CLOSE) {
      const [name, detail] = [CLOSE_NAMES[payload.varint()] ?? "closed", payload.text()];
      this.#socket?.send(frame(Type.BYE));
      this.#end(detail ? `${name}: ${detail}` : name);
    } else if (!this.#isUp) {
      this.#receiveAnswer(type, payload);
    } else if (type === Type.PING) {
      this.#socket?.send(frame(Type.PONG, payload.rest));
    } else if (type === Type.ACK) {
      const count = this.#checked(payload.varint(), this.#written);
      this.#acknowledged = count;
      this.#outbox = this.#outbox.filter(({ start }) => start >= count);
      this.#flush();
    } else if (type !== Type.PONG) {
      this.#receiveMessage(type, payload, size);
    }
  }

  /**
   * The server's answer to Hello or Resume.
   * @param {number} type
   * @param {Reader} payload
   */
  #receiveAnswer(type, payload) {
    if (type === Type.WELCOME && !this.#ticket) {
      this.#ticket = payload.take(32).slice();
      const [window, heartbeat, silence, resumeWindow] = [0, 0, 0, 0].map(() => payload.varint());
      this.#terms = { window, heartbeat, silence, resumeWindow };
      this.#follow(payload.text());
    } else if (type === Type.RESUMED && this.#ticket) {
      this.#written = this.#checked(payload.varint(), this.#queued);
    } else if (type === Type.RETRY && this.#ticket) {
      this.#follow(payload.text());
      return this.#cut();
    } else {
      throw new Error(`a frame of type ${type} came before the answer`);
    }
    this.#isUp = true;
    this.#failures = 0;
    clearTimeout(this.#timers.lost);
    this.#socket?.send(frame(Type.ACK, this.#handled));
    this.#ping();
    this.#flush(this.#isClosing);
    this.#listener.onLink(true);
  }

  /**
   * @param {number} type
   * @param {Reader} payload
   * @param {number} size
   */
  #receiveMessage(type, payload, size) {
    const id = payload.varint();
    const isLatest = (type & ~COMPRESSED) === Type.LATEST;
    if (isLatest) payload.varint();
    else if ((type & ~COMPRESSED) === Type.MESSAGE) this.#received += size;
    else throw new Error(`a frame has the unexpected type ${type}`);

    /** @param {Bytes} body */
    const handle = (body) => {
      if (!isLatest) this.#handled += size;
      // An Ack for each message is plenty at the pace of a chat.
      if (!isLatest && this.#isUp) this.#socket?.send(frame(Type.ACK, this.#handled));
      try {
        this.#listener.onMessage(id, body);
      } catch (error) {
        reportError(error);
      }
    };
    this.#inbox = this.#inbox
      .then(() => (type & COMPRESSED ? inflate(payload.rest) : payload.rest))
      .then(handle, (error) => {
        this.#violation(error);
        // What follows a message that cannot be read must not be handled either.
        throw error;
      });
    this.#inbox.catch(() => {});
  }

  /**
   * @param {number} count The server's count of our bytes.
   * @param {number} most
   */
  #checked(count, most) {
    const isBoundary = count === this.#queued || this.#outbox.some(({ start }) => start === count);
    if (!isBoundary || count > most) throw new Error(`the count ${count} is impossible`);
    return count;
  }

  /** Writes what the server's window allows, and Close behind the last frame. */
  #flush(isCloseDue = false) {
    if (!this.#isUp) return;
    for (const { start, bytes } of this.#outbox) {
      if (start !== this.#written || start - this.#acknowledged >= this.#terms.window) continue;
      this.#socket?.send(bytes);
      this.#written += bytes.length;
      isCloseDue = this.#isClosing;
    }
    if (isCloseDue && this.#written === this.#queued) this.#socket?.send(frame(Type.CLOSE, 0, 0));
  }

  #ping() {
    this.#socket?.send(frame(Type.PING, Math.round(performance.now())));
    this.#after("ping", this.#terms.heartbeat, () => this.#ping());
  }

  /** @param {string} address Where to resume. It is ignored if less safe, or not for a browser. */
  #follow(address) {
    const isPlainAllowed = this.#url.startsWith("ws://");
    if (address.startsWith("wss://") || (isPlainAllowed && address.startsWith("ws://"))) {
      this.#url = address;
    }
  }

  #cut() {
    if (!this.#ticket) return this.#end("connection lost");
    const wasUp = this.#isUp;
    this.#hangUp();
    const delay = this.#failures === 0 ? 0 : Math.min(100 * 2 ** (this.#failures - 1), 5000);
    this.#failures++;
    this.#after("retry", delay * (0.5 + Math.random() / 2), () => this.#connect());
    if (wasUp) {
      this.#after("lost", this.#terms.resumeWindow, () => this.#end("session lost"));
      this.#listener.onLink(false);
    }
  }

  /** @param {unknown} error */
  #violation(error) {
    if (this.#isUp) this.#socket?.send(frame(Type.CLOSE, VIOLATION, 0));
    this.#end(`violation: ${error}`);
  }

  /** @param {string} reason */
  #end(reason) {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#hangUp();
    Object.values(this.#timers).forEach(clearTimeout);
    const report = () => this.#listener.onEnd(reason);
    this.#inbox.then(report, report);
  }

  #hangUp() {
    if (this.#socket) this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#socket = undefined;
    this.#isUp = false;
    [this.#timers.ping, this.#timers.silence].forEach(clearTimeout);
  }

  /**
   * Sets a timer, in place of any with that name.
   * @param {string} name
   * @param {number} milliseconds
   * @param {() => void} action
   */
  #after(name, milliseconds, action) {
    clearTimeout(this.#timers[name]);
    this.#timers[name] = setTimeout(action, milliseconds);
  }
}
