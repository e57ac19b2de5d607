import { join } from "node:path";
import type { DirectoryEntry } from "../../core/ports/capabilities.ts";
import type { ToolContext } from "../../core/tool.ts";
import { linesThatFit, maxBodyChars, onOneLine } from "../output.ts";
import { SKIPPED_FOLDERS } from "../search/skipped_folders.ts";
import { assertFolder } from "./assertions.ts";

/** Lists level by level, so that a listing which has to be cut still shows the top of the tree. */
export async function listFolder(name: string, recursive: boolean, context: ToolContext): Promise<string> {
  const { files, signal } = context;
  const root = await files.realPath(context.resolvePath(name));
  assertFolder(await files.stat(root), name);

  const result = [`Directory: ${name}`];
  const folders = [""];
  let room = maxBodyChars(context);
  for (const folder of folders) {
    signal.throwIfAborted();
    // A rule such as `^keys/` does not match the folder's own path, so `mayRead` alone would let its names through.
    if (folder && await context.wouldAllow({ directory_path: join(root, folder), recursive }) === "deny") continue;
    const entries = await files.listDir(join(root, folder)).catch((error) => {
      if (folder === "") throw error;
      return undefined;
    });
    const lines = entries?.sort(foldersFirst).map((entry) => describe(entry, folder)) ??
      [`[${onOneLine(folder)} could not be read]`];
    for (const line of linesThatFit(lines, room)) {
      result.push(line);
      room -= line.length + 1;
      lines.length--;
    }
    if (lines.length > 0 || room < 0) {
      const rest = `${lines.length} more in ${onOneLine(folder) || name}`;
      result.push(`[The listing is cut, with ${rest}. List a subfolder, or use glob with a pattern.]`);
      break;
    }
    for (const { kind, name } of recursive && entries || []) {
      const opens = kind === "directory" && !SKIPPED_FOLDERS.includes(name);
      if (opens && context.mayRead(join(root, folder, name))) folders.push(`${folder}${name}/`);
    }
  }
  return result.length === 1 ? `${result[0]}\nThe folder is empty.` : result.join("\n");
}

function foldersFirst(a: DirectoryEntry, b: DirectoryEntry): number {
  const [left, right] = [a.name.toLowerCase(), b.name.toLowerCase()];
  return Number(b.kind === "directory") - Number(a.kind === "directory") ||
    ((left === right ? a.name < b.name : left < right) ? -1 : 1);
}

function describe({ kind, name, size }: DirectoryEntry, folder: string): string {
  const path = onOneLine(folder + name);
  if (kind === "directory") return `[DIR]  ${path}/`;
  if (kind === "file") return `[FILE] ${path} (${size} bytes)`;
  return kind === "symlink" ? `[LINK] ${path}` : `[SPECIAL] ${path}`;
}
