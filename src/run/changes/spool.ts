import { closeSync, fstatSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { type Contents, contentsOfRange } from "./contents.ts";

const BUFFER_BYTES = 256 * 1024;

/**
 * Keeps files' contents on disk. Unless it must outlast the process, the file has no name, so that no command can reach
 * it and no crash leaves it.
 */
export class Spool implements Disposable {
  readonly #descriptor: number;
  readonly #folder: string;
  readonly #buffer = new Uint8Array(BUFFER_BYTES);
  #buffered = 0;
  #written: number;

  constructor(lastingPath?: string) {
    const path = lastingPath ?? Deno.makeTempFileSync({ prefix: "agentao-snapshot-" });
    this.#folder = dirname(path);
    this.#descriptor = openSync(path, "a+", 0o600);
    this.#written = fstatSync(this.#descriptor).size;
    if (!lastingPath) Deno.removeSync(path);
  }

  /** The offset of the next bytes to be kept. */
  get size(): number {
    return this.#written + this.#buffered;
  }

  keep(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += BUFFER_BYTES) {
      const piece = bytes.subarray(at, at + BUFFER_BYTES);
      if (this.#buffered + piece.length > BUFFER_BYTES) this.flush();
      this.#buffer.set(piece, this.#buffered);
      this.#buffered += piece.length;
    }
  }

  flush(): void {
    try {
      writeFileSync(this.#descriptor, this.#buffer.subarray(0, this.#buffered));
    } catch (cause) {
      throw new Error(`${this.#folder} cannot take the copies of changed files: ${messageOf(cause)}`, { cause });
    } finally {
      // A full disk may have taken only a part.
      this.#written = fstatSync(this.#descriptor).size;
      this.#buffered = 0;
    }
  }

  contents(offset: number, length: number): Contents {
    if (this.#buffered > 0) this.flush();
    return contentsOfRange(this.#descriptor, offset, length);
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}
