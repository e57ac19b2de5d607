import { closeSync, fstatSync, openSync, readSync, writeFileSync } from "node:fs";

const BUFFER_BYTES = 256 * 1024;

/**
 * Keeps files' contents on disk. Unless it must outlast the process, the file has no name, so that no command can reach
 * it and no crash leaves it.
 */
export class Spool implements Disposable {
  readonly #descriptor: number;
  readonly #buffer = new Uint8Array(BUFFER_BYTES);
  #buffered = 0;
  #written: number;

  constructor(lastingPath?: string) {
    const path = lastingPath ?? Deno.makeTempFileSync({ prefix: "agentao-snapshot-" });
    this.#descriptor = openSync(path, "a+", 0o600);
    this.#written = fstatSync(this.#descriptor).size;
    if (!lastingPath) Deno.removeSync(path);
  }

  /** The offset of the next bytes to be kept. */
  get size(): number {
    return this.#written + this.#buffered;
  }

  /** Takes a piece that fits the buffer. It can be read after the next `flush`. */
  keep(piece: Uint8Array): void {
    if (this.#buffered + piece.length > BUFFER_BYTES) this.flush();
    this.#buffer.set(piece, this.#buffered);
    this.#buffered += piece.length;
  }

  flush(): void {
    try {
      writeFileSync(this.#descriptor, this.#buffer.subarray(0, this.#buffered));
    } finally {
      // A full disk takes a part.
      this.#written = fstatSync(this.#descriptor).size;
      this.#buffered = 0;
    }
  }

  read(offset: number, length: number): Uint8Array {
    const bytes = new Uint8Array(length);
    if (readSync(this.#descriptor, bytes, 0, length, offset) !== length) throw new Error("The snapshot is incomplete");
    return bytes;
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}
