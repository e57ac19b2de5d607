import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { readSync } from "node:fs";

/** A file's contents, wherever they are kept. They are read in pieces, so that memory stays flat. */
export type Contents = { size: number; pieces(): Iterable<Uint8Array> };

const PIECE_BYTES = 256 * 1024;

export function contentsOfBytes(bytes: Uint8Array): Contents {
  return { size: bytes.length, pieces: () => [bytes] };
}

/** A range of an open file. */
export function contentsOfRange(descriptor: number, offset: number, size: number): Contents {
  return {
    size,
    pieces: () => readPieces(size, (piece, at) => readSync(descriptor, piece, 0, piece.length, offset + at)),
  };
}

/** A file on disk. A symlink's contents are its target, as in git. */
export function contentsOfFile(path: string): Contents {
  const { isSymlink, size } = Deno.lstatSync(path);
  if (isSymlink) return contentsOfBytes(new TextEncoder().encode(Deno.readLinkSync(path)));
  return {
    size,
    *pieces() {
      using file = Deno.openSync(path);
      yield* readPieces(size, (piece) => file.readSync(piece));
    },
  };
}

export function readWhole(contents: Contents): Buffer {
  return Buffer.concat([...contents.pieces()]);
}

function* readPieces(size: number, read: (piece: Uint8Array, at: number) => number | null): Generator<Uint8Array> {
  for (let at = 0; at < size;) {
    const piece = new Uint8Array(Math.min(PIECE_BYTES, size - at));
    const count = read(piece, at);
    if (!count) throw new Error("A file became shorter while it was being read");
    yield piece.subarray(0, count);
    at += count;
  }
}

export function isSameContents(one: Contents, other: Contents): boolean {
  const digest = (contents: Contents) =>
    Iterator.from(contents.pieces()).reduce((hash, piece) => hash.update(piece), createHash("sha256")).digest("hex");
  return one.size === other.size && digest(one) === digest(other);
}
