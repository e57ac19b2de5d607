import type { CapturedOutput } from "../../core/ports/capabilities.ts";

/** Keeps the start and the end of a stream of any length, in at most twice `maxBytes` of memory. */
export class OutputCapture {
  readonly #headLimit: number;
  readonly #tailLimit: number;
  #bytes = new Uint8Array(0);
  #length = 0;
  #total = 0;

  constructor(maxBytes: number) {
    this.#headLimit = Math.floor(maxBytes / 2);
    this.#tailLimit = maxBytes - this.#headLimit;
  }

  add(chunk: Uint8Array): void {
    this.#total += chunk.length;
    const forHead = Math.min(chunk.length, Math.max(0, this.#headLimit - this.#length));
    this.#append(chunk.subarray(0, forHead));
    const rest = chunk.subarray(Math.max(forHead, chunk.length - this.#tailLimit));
    // The tail may grow to twice its size before it is moved back, so that each byte is copied at most twice.
    if (this.#length + rest.length > this.#headLimit + 2 * this.#tailLimit) {
      const kept = this.#tailLimit - rest.length;
      this.#bytes.copyWithin(this.#headLimit, this.#length - kept, this.#length);
      this.#length = this.#headLimit + kept;
    }
    this.#append(rest);
  }

  result(): CapturedOutput {
    const bytes = this.#bytes.subarray(0, this.#length);
    const decoder = new TextDecoder();
    if (this.#total <= this.#headLimit + this.#tailLimit) {
      return { head: decoder.decode(bytes), tail: "", droppedBytes: 0 };
    }
    // Neither cut may fall inside a character.
    const head = new TextDecoder().decode(bytes.subarray(0, this.#headLimit), { stream: true });
    let tailStart = this.#length - this.#tailLimit;
    for (let skipped = 0; skipped < 3 && (bytes[tailStart] ?? 0) >> 6 === 0b10; skipped++) tailStart++;
    const tail = bytes.subarray(tailStart);
    const headBytes = Math.min(this.#headLimit, new TextEncoder().encode(head).length);
    return { head, tail: decoder.decode(tail), droppedBytes: this.#total - headBytes - tail.length };
  }

  #append(chunk: Uint8Array): void {
    const needed = this.#length + chunk.length;
    if (needed > this.#bytes.length) {
      const grown = new Uint8Array(Math.min(2 * needed, this.#headLimit + 2 * this.#tailLimit));
      grown.set(this.#bytes.subarray(0, this.#length));
      this.#bytes = grown;
    }
    this.#bytes.set(chunk, this.#length);
    this.#length = needed;
  }
}

/** A stream's text, with a note in the place of whatever was dropped from its middle. */
export function capturedText({ head, tail, droppedBytes }: CapturedOutput): string {
  return droppedBytes > 0 ? `${head}\n[… ${droppedBytes} bytes left out …]\n${tail}` : head;
}
