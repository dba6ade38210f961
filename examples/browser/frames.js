// The bytes of the native wire. See docs/native-wire.md.

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

export const PREFACE = Uint8Array.of(0xf7, 0x46, 0x57, 0xf7, 0x01);
export const MAX_MESSAGE = 1 << 20;
export const COMPRESSED = 0x80;
export const Type = Object.freeze({
  MESSAGE: 0x01,
  LATEST: 0x06,
  ACK: 0x10,
  PING: 0x11,
  PONG: 0x12,
  CLOSE: 0x13,
  BYE: 0x14,
  HELLO: 0x20,
  WELCOME: 0x21,
  RESUME: 0x22,
  RESUMED: 0x23,
  RETRY: 0x24,
});

/** @param {number} value */
function varint(value) {
  const bytes = [];
  // Not shifts, which stop at 32 bits.
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) + 128);
  return Uint8Array.of(...bytes, value);
}

/** @param {Bytes[]} parts */
function join(parts) {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/**
 * @param {number} type
 * @param {(number | Bytes)[]} fields A number becomes a varint, and bytes stay as they are.
 */
export function frame(type, ...fields) {
  const payload = join(fields.map((field) => (typeof field === "number" ? varint(field) : field)));
  return join([Uint8Array.of(type), varint(payload.length), payload]);
}

/** Reads the fields of a payload. */
export class Reader {
  /** @param {Bytes} bytes */
  constructor(bytes) {
    this.rest = bytes;
  }

  /** @param {number} length */
  take(length) {
    if (length > this.rest.length) throw new Error("a frame ends early");
    const taken = this.rest.subarray(0, length);
    this.rest = this.rest.subarray(length);
    return taken;
  }

  varint() {
    let value = 0;
    for (let index = 0; index < 10; index++) {
      const [byte] = this.take(1);
      value += (byte % 128) * 128 ** index;
      if (byte < 128) return value;
    }
    throw new Error("a varint is too long");
  }

  text() {
    return new TextDecoder().decode(this.take(this.varint()));
  }
}

/** Finds the frames in one connection's bytes, however they are split. */
export class Deframer {
  #input = new Reader(new Uint8Array());
  #sawPreface = false;

  /**
   * @param {Bytes} chunk
   * @returns {Generator<{ type: number, payload: Reader, size: number }>}
   */
  *push(chunk) {
    const input = this.#input;
    input.rest = join([input.rest, chunk]);
    if (!this.#sawPreface) {
      if (input.rest.length < PREFACE.length) return;
      this.#sawPreface = input.take(PREFACE.length).every((byte, at) => byte === PREFACE[at]);
      if (!this.#sawPreface) throw new Error("the server speaks another wire");
    }
    while (input.rest.length > 5 || input.rest.subarray(1).some((byte) => byte < 128)) {
      const header = new Reader(input.rest);
      const [type] = header.take(1);
      const length = header.varint();
      if (length > MAX_MESSAGE + 15) throw new Error(`a frame has ${length} bytes`);
      if (length > header.rest.length) return;
      const payload = new Reader(header.take(length));
      const size = input.rest.length - header.rest.length;
      input.rest = header.rest;
      yield { type, payload, size };
    }
  }
}

/** @param {Bytes} body */
export async function inflate(body) {
  if (body.length === 0) return body;
  const stream = new Blob([body]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
  const reader = stream.getReader();
  const parts = [];
  for (let size = 0; size <= MAX_MESSAGE; ) {
    const { done, value } = await reader.read();
    if (done) return join(parts);
    parts.push(value);
    size += value.length;
  }
  throw new Error(`a body inflates past ${MAX_MESSAGE} bytes`);
}
