// A workspace's `.agentao` folder. We use it from outside the sandbox, and a checkout can ship a symlink anywhere in
// it, which would aim our reads and writes at any file of the user's.
import { join } from "node:path";
import { invalidInput } from "../core/errors.ts";
import { OWN_FOLDER_NAME } from "../core/places.ts";
import { OWNER_ONLY_FOLDER } from "./file_writes.ts";
import { lstatIfPresent, unlessFailing } from "./files.ts";

/** The path of `.agentao`, or of something in it. It does not look at the disk. */
export function projectPath(workingDirectory: string, ...names: string[]): string {
  return join(workingDirectory, OWN_FOLDER_NAME, ...names);
}

/** The same path, once it is known that no part of it from `.agentao` on is a symlink. It need not exist. */
export function checkedProjectPath(workingDirectory: string, ...names: string[]): string {
  for (let depth = 0; depth <= names.length; depth++) {
    refuseSymlink(projectPath(workingDirectory, ...names.slice(0, depth)));
  }
  return projectPath(workingDirectory, ...names);
}

/** Creates a folder in `.agentao`, unless that would go through a symlink. */
export function makeProjectFolder(workingDirectory: string, name: string): string {
  const folder = checkedProjectPath(workingDirectory, name);
  Deno.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  ignoreOwnRecords(projectPath(workingDirectory));
  return folder;
}

/** Keeps what we write into this `.agentao` folder out of `git add -A`. An ignore file that is already there stays. */
export function ignoreOwnRecords(folder: string): void {
  unlessFailing(() =>
    Deno.writeTextFileSync(join(folder, ".gitignore"), "/.gitignore\n/replays/\n/memory.db*\n", { createNew: true })
  );
}

/** A folder in `.agentao`, or undefined if it is missing or behind a symlink. */
export function existingProjectFolder(workingDirectory: string, name: string): string | undefined {
  const paths = [projectPath(workingDirectory), projectPath(workingDirectory, name)];
  return paths.every((path) => lstatIfPresent(path)?.isDirectory) ? paths[1] : undefined;
}

export function refuseSymlink(path: string): void {
  if (!lstatIfPresent(path)?.isSymlink) return;
  throw invalidInput(`${path} is a symbolic link, so it is not used. Replace it with a real file or folder`);
}
