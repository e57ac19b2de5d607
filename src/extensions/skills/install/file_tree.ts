import { posix } from "node:path";
import { AgentaoError, invalidInput, messageOf } from "../../../core/errors.ts";
import { createTarDecoder, Uint8ArrayReader, ZipReader } from "../../../libs/archives.ts";
import { listTree } from "../../../os/list_tree.ts";
import { checkedRelativePath } from "./source.ts";

export const MAX_BYTES = 100 * 1024 * 1024;
const MAX_FILES = 20_000;
/** A tar file has no index, so the files that are not wanted have to be unpacked too. */
const MAX_SKIPPED_BYTES = 10 * MAX_BYTES;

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

function isExecutable(mode: number | null | undefined): boolean {
  return ((mode ?? 0) & 0o100) !== 0;
}

/** Unpacks a zip or a tar file, gzipped or not, into memory. `wanted` is as for `FileTree`. */
export async function readArchive(bytes: Uint8Array<ArrayBuffer>, wanted?: string): Promise<FileTree> {
  const tree = new FileTree(wanted);
  try {
    await (bytes[0] === 0x50 && bytes[1] === 0x4b ? readZip : readTar)(bytes, tree);
  } catch (error) {
    if (error instanceof AgentaoError) throw error;
    throw invalidInput(`It is not a zip or tar archive that can be unpacked: ${messageOf(error)}`);
  }
  return tree;
}

async function readZip(archive: Uint8Array, tree: FileTree): Promise<void> {
  const reader = new ZipReader(new Uint8ArrayReader(archive), { useWebWorkers: false, checkCrc32: true });
  for await (const entry of reader.getEntriesGenerator()) {
    if (entry.directory || !tree.wants(entry.filename)) continue;
    tree.reserve(entry.uncompressedSize);
    const { readable, writable } = limitedTo(entry.uncompressedSize);
    const [bytes] = await Promise.all([new Response(readable).bytes(), entry.getData(writable)]);
    const { filename, symlink, executable } = entry;
    tree.add(filename, symlink ? { target: new TextDecoder().decode(bytes) } : { bytes, executable });
  }
}

async function readTar(archive: Uint8Array<ArrayBuffer>, tree: FileTree): Promise<void> {
  const packed = new Blob([archive]).stream();
  const isGzipped = archive[0] === 0x1f && archive[1] === 0x8b;
  const stream = isGzipped ? packed.pipeThrough(new DecompressionStream("gzip")) : packed;
  const entries = stream.pipeThrough(limitedTo(MAX_SKIPPED_BYTES)).pipeThrough(createTarDecoder({ strict: true }));
  for await (const { header: { name, type, size, mode, linkname = "" }, body } of entries) {
    const wanted = type !== "directory" && tree.wants(name);
    if (wanted && type === "file") {
      tree.reserve(size);
      tree.add(name, { bytes: await new Response(body).bytes(), executable: isExecutable(mode) });
      continue;
    }
    await body.cancel();
    if (wanted && type === "symlink") tree.add(name, { target: linkname });
    if (wanted && type === "link") {
      tree.add(name, { target: posix.relative(`/${posix.dirname(name)}`, `/${linkname}`) });
    }
  }
}

function limitedTo(maxBytes: number): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, controller) {
      if ((bytes += chunk.length) > maxBytes) throw tooLarge();
      controller.enqueue(chunk);
    },
  });
}
