import { join } from "node:path";
import { removeTree } from "../../os/file_writes.ts";
import { tryReadDir } from "../../os/files.ts";

/** Moves all that is in one folder into another, and removes the first. What cannot be moved is dropped. */
export function moveEntries(from: string, to: string): void {
  try {
    Deno.mkdirSync(to, { recursive: true });
    for (const { name } of tryReadDir(from)) Deno.renameSync(join(from, name), join(to, name));
  } catch {
    // Landlock's first version lets nothing move between folders. `mv` then copies, and keeps symlinks as they are.
    const args = ["--", ...tryReadDir(from).map(({ name }) => join(from, name)), to];
    new Deno.Command("/bin/mv", { args, clearEnv: true }).outputSync();
  } finally {
    removeTree(from);
  }
}
