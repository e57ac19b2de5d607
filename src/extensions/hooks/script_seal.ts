import { basename, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { lstatIfPresent } from "../../os/files.ts";
import { listTree } from "../../os/list_tree.ts";
import { fileStamp } from "../../os/stamps.ts";

const SCRIPT_NAME = /\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|awk|jq|ps1|bat|cmd)$/i;

/**
 * Hooks run outside the sandbox, so a model that could edit a plugin's scripts could leave the sandbox through them.
 * Other files are not watched, since hooks keep logs and state beside their scripts.
 * The function that comes back throws if a script was changed, added or removed since this call.
 */
export function sealScripts(pluginRoot: string, workspace: string): () => void {
  if (!isWithin(pluginRoot, workspace)) return () => {};
  // Where the plugin is the project itself, most scripts are the work that the model was asked to do.
  const folder = pluginRoot === workspace ? join(pluginRoot, "hooks") : pluginRoot;
  const sealed = new Map(stampScripts(folder));
  return () => {
    const now = new Map(stampScripts(folder));
    const changed = [...now.keys(), ...sealed.keys()].find((path) => now.get(path) !== sealed.get(path));
    if (changed) throw new Error(`${changed} has changed since the session began, so the hook was not run`);
  };
}

/** Each script's path and stamp. */
function* stampScripts(folder: string): Generator<[string, string]> {
  const root = lstatIfPresent(folder);
  if (root && !root.isDirectory) yield [folder, fileStamp(root)];
  if (!root?.isDirectory) return;
  for (const { path, info } of listTree(folder, ({ path }) => basename(path) !== ".git")) {
    if (info.isDirectory) continue;
    if (info.isSymlink || SCRIPT_NAME.test(path) || (info.mode ?? 0) & 0o111) yield [path, fileStamp(info)];
  }
}
