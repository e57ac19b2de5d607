import { invalidInput } from "../../../core/errors.ts";
import { listTree } from "../../../os/list_tree.ts";
import { checkedRelativePath } from "./source.ts";

export const MAX_BYTES = 100 * 1024 * 1024;
const MAX_FILES = 20_000;

export type TreeFile = { bytes: Uint8Array<ArrayBuffer>; executable: boolean };

/** A link's `target` is relative to the link's own folder. */
export type FileOrLink = TreeFile | { target: string };

/** Files in memory, by their paths with `/`. Nothing is written to disk until a whole package has passed its checks. */
export class FileTree {
  readonly entries = new Map<string, FileOrLink>();
  readonly #wanted: string | undefined;
  #bytes = 0;

  /** With `wanted`, only that folder is kept, whether it is at the top or inside an archive's one top folder. */
  constructor(wanted?: string) {
    this.#wanted = wanted;
  }

  /** Whether to `add` this path. It throws for one that leads out of the tree. */
  wants(name: string): boolean {
    const path = checkedRelativePath(name);
    if (path.split("/").some((part) => [".git", "__macosx"].includes(part.toLowerCase()))) return false;
    const folder = this.#wanted && `${this.#wanted}/`;
    return !folder || path.startsWith(folder) || path.replace(/^[^/]*\//, "").startsWith(folder);
  }

  /** Counts bytes against the size limit. Call it before reading them into memory. */
  reserve(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > MAX_BYTES) throw tooLarge();
  }

  add(name: string, entry: FileOrLink): void {
    if (this.entries.size >= MAX_FILES) throw invalidInput(`It has more than ${MAX_FILES} files`);
    this.entries.set(checkedRelativePath(name), entry);
  }
}

export function tooLarge(): Error {
  return invalidInput(`It is larger than ${MAX_BYTES / 1024 / 1024} MiB`);
}

export function readFolder(root: string): FileTree {
  const tree = new FileTree();
  for (const { name, path, info } of listTree(root, ({ name }) => tree.wants(name))) {
    if (info.isSymlink) tree.add(name, { target: Deno.readLinkSync(path) });
    if (!info.isFile) continue;
    tree.reserve(info.size);
    tree.add(name, { bytes: Deno.readFileSync(path), executable: isExecutable(info.mode) });
  }
  return tree;
}

export function isExecutable(mode: number | null | undefined): boolean {
  return ((mode ?? 0) & 0o100) !== 0;
}
