// Reads the names in git's index, in versions 2 to 4 of its format, so that no program has to run.
import { Buffer } from "node:buffer";
import { dirname, join, resolve } from "node:path";
import type { FileSystem } from "../../core/ports/capabilities.ts";

const HEADER_BYTES = 12;
/** An entry starts with ten 32-bit fields, of which the seventh is the mode. */
const STAT_BYTES = 40;
const MODE_OFFSET = 24;
const REGULAR_FILE = 0b1000;
const HAS_EXTENDED_FLAGS = 0x4000;
/** The extended flag of a file that a sparse checkout leaves out. */
const SKIP_WORKTREE = 0x4000;

type Files = Pick<FileSystem, "stat" | "readBytes">;

/** Where the index of the checkout at this folder is. In a worktree or a submodule, `.git` is a file that says so. */
export async function locateIndex(checkout: string, files: Files): Promise<string> {
  const dotGit = join(checkout, ".git");
  if ((await files.stat(dotGit))?.kind !== "file") return join(dotGit, "index");
  return resolve(checkout, (await readText(dotGit, files)).replace(/^gitdir:/, "").trim(), "index");
}

/**
 * The regular files that an index tracks, relative to its checkout. One with a conflict comes several times. It throws if
 * the index cannot be read.
 */
export async function trackedFiles(indexPath: string, files: Files): Promise<string[]> {
  const bytes = await files.readBytes(indexPath);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  // With a character for each byte, names can be cut out of one text. Decoding each by itself takes far longer.
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
  const [version, count] = [view.getUint32(4), view.getUint32(8)];
  if (!text.startsWith("DIRC") || version < 2 || version > 4) {
    throw new Error(`${indexPath} is not a git index of a known version`);
  }
  const hashBytes = await usesSha256(dirname(indexPath), files) ? 32 : 20;

  const paths: string[] = [];
  let name = "";
  for (let entry = 0, start = HEADER_BYTES; entry < count; entry++) {
    let at = start + STAT_BYTES + hashBytes;
    const isExtended = view.getUint16(at) & HAS_EXTENDED_FLAGS;
    const isAbsent = isExtended && view.getUint16(at + 2) & SKIP_WORKTREE;
    const isRegular = view.getUint32(start + MODE_OFFSET) >>> 12 === REGULAR_FILE;
    at += isExtended ? 4 : 2;
    if (version === 4) {
      // A name is given as how many bytes to drop from the end of the one before, and what to add.
      let dropped = view.getUint8(at) & 0x7f;
      while (view.getUint8(at++) & 0x80) dropped = ((dropped + 1) << 7) | (view.getUint8(at) & 0x7f);
      name = name.slice(0, name.length - dropped);
    } else name = "";
    const end = text.indexOf("\0", at);
    if (end < 0) throw new Error(`${indexPath} is cut off`);
    name += text.slice(at, end);
    if (isRegular && !isAbsent && name !== "") {
      paths.push(/[^\0-\x7f]/.test(name) ? Buffer.from(name, "latin1").toString() : name);
    }
    // Before version 4, NULs pad an entry to a multiple of eight bytes.
    start = version === 4 ? end + 1 : start + ((end - start + 8) & ~7);
  }
  return paths;
}

async function usesSha256(gitFolder: string, files: Files): Promise<boolean> {
  const common = await readText(join(gitFolder, "commondir"), files).catch(() => ".");
  const config = await readText(resolve(gitFolder, common.trim(), "config"), files).catch(() => "");
  return /^\s*objectformat\s*=\s*sha256/im.test(config);
}

async function readText(path: string, files: Files): Promise<string> {
  return new TextDecoder().decode(await files.readBytes(path));
}
