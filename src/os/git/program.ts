import { delimiter } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { findProgram } from "../process/process.ts";

/** Git on the operator's path, but never from a folder that the model can write to. */
export function findGit(searchPath: string, workspace: string): string | undefined {
  const folders = searchPath.split(delimiter).filter((folder) => !isWithin(folder, workspace));
  return findProgram(Deno.build.os === "windows" ? "git.exe" : "git", folders.join(delimiter));
}
