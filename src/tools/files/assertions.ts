import type { FileInfo } from "../../core/ports/capabilities.ts";

/** Throws an error that says what to do instead, unless this is a regular file. */
export function assertFile(info: FileInfo, name: string): void {
  if (info.kind === "directory") throw new Error(`${name} is a folder. Use list_directory to see its files.`);
  if (info.kind !== "file") throw new Error(`${name} is a pipe, socket or device. Only regular files can be used.`);
}

/** Throws an error that says what to do instead, unless this is a folder. */
export function assertFolder(info: FileInfo | undefined, name: string): void {
  if (!info) throw new Error(`Folder not found: ${name}. Use list_directory on its parent to see what is there.`);
  if (info.kind !== "directory") throw new Error(`${name} is not a folder. Name the folder that holds it.`);
}
