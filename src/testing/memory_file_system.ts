import { basename, dirname, isAbsolute, resolve } from "node:path";
import type { FileInfo, FileSystem } from "../core/ports/capabilities.ts";

type FileNode = { bytes: Uint8Array; modifiedMs: number };
type FolderNode = { children: Map<string, FileNode | FolderNode>; modifiedMs: number };

/** A file system in memory, holding these files under their absolute paths. A path that ends in `/` is a folder. */
export function memoryFileSystem(files: Record<string, string | Uint8Array> = {}): FileSystem {
  const root: FolderNode = { children: new Map(), modifiedMs: Date.now() };

  function find(path: string): FileNode | FolderNode | undefined {
    if (dirname(path) === path) return root;
    const parent = find(dirname(path));
    return parent && "children" in parent ? parent.children.get(basename(path)) : undefined;
  }

  function existing(path: string): FileNode | FolderNode {
    const node = find(normal(path));
    if (!node) throw new Deno.errors.NotFound(`No such file or folder: ${path}`);
    return node;
  }

  function makeFolder(path: string): FolderNode {
    const node = find(path);
    if (node) return asFolder(node, path);
    const folder = { children: new Map(), modifiedMs: Date.now() };
    makeFolder(dirname(path)).children.set(basename(path), folder);
    return folder;
  }

  function write(path: string, data: Uint8Array, append = false): void {
    const node = find(path);
    const before = node && asFile(node, path).bytes;
    const start = append && before ? before : [];
    const bytes = new Uint8Array(start.length + data.length);
    bytes.set(start);
    bytes.set(data, start.length);
    makeFolder(dirname(path)).children.set(basename(path), { bytes, modifiedMs: Date.now() });
  }

  function remove(path: string): void {
    const node = existing(path);
    if ("children" in node && node.children.size > 0) throw new Error(`The folder is not empty: ${path}`);
    makeFolder(dirname(normal(path))).children.delete(basename(path));
  }

  for (const [path, content] of Object.entries(files)) {
    if (path.endsWith("/")) makeFolder(normal(path));
    else write(normal(path), typeof content === "string" ? new TextEncoder().encode(content) : content);
  }

  return {
    realPath: (path) => Promise.try(normal, path),
    stat: (path) =>
      Promise.try(() => {
        const node = find(normal(path));
        return node && infoOf(node);
      }),
    readBytes: (path, range) =>
      Promise.try(() => asFile(existing(path), path).bytes.slice(range?.offset, range && range.offset + range.length)),
    writeBytes: (path, data, options) => Promise.try(() => write(normal(path), data, options?.append)),
    move: (from, to) =>
      Promise.try(() => {
        const node = asFile(existing(from), from);
        if (find(normal(to))) throw new Deno.errors.AlreadyExists(`${to} exists`);
        makeFolder(dirname(normal(to))).children.set(basename(to), node);
        remove(from);
      }),
    remove: (path) => Promise.try(remove, path),
    listDir: (path) =>
      Promise.try(() =>
        Array.from(asFolder(existing(path), path).children, ([name, node]) => ({ name, ...infoOf(node) }))
      ),
  };
}

function normal(path: string): string {
  if (!isAbsolute(path)) throw new TypeError(`"${path}" must be an absolute path: put the working directory before it`);
  return resolve(path);
}

function asFile(node: FileNode | FolderNode, path: string): FileNode {
  if ("children" in node) throw new Deno.errors.IsADirectory(`Is a folder: ${path}`);
  return node;
}

function asFolder(node: FileNode | FolderNode, path: string): FolderNode {
  if ("bytes" in node) throw new Deno.errors.NotADirectory(`Not a folder: ${path}`);
  return node;
}

function infoOf(node: FileNode | FolderNode): FileInfo {
  const { modifiedMs } = node;
  return "bytes" in node
    ? { kind: "file", size: node.bytes.length, modifiedMs }
    : { kind: "directory", size: 0, modifiedMs };
}
