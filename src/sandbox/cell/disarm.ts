// A git folder that a command made has no earlier state to go back to, so what could run a program is removed.
import { basename, dirname, join } from "node:path";
import { tryLstat, tryReadText } from "../../os/files.ts";
import { GIT_CONTROL_NAMES } from "../../policy/protected_paths.ts";
import { harmlessGitConfig } from "./harmless_settings.ts";
import { type ControlFileChange, permissionBits, restore } from "./saved_tree.ts";

/** Git never runs these hooks. */
export const isSample = (name: string) => name.endsWith(".sample");

/** Leaves a git folder with no hook, and with no setting that names a program or another folder's settings. */
export function disarm(folder: string): ControlFileChange[] {
  const harmless = (name: string, text: string) => {
    if (name !== "commondir") return harmlessGitConfig(text);
    return text.trim() === "../.." && basename(dirname(folder)) === "worktrees" ? text : undefined;
  };
  return GIT_CONTROL_NAMES.flatMap((name) => {
    const path = join(folder, name);
    const info = tryLstat(path);
    if (!info) return [];
    const mode = permissionBits(info);
    if (name === "hooks") {
      return restore(path, { kind: "directory", mode: mode | 0o700, children: new Map() }, isSample);
    }
    const text = info.isFile ? tryReadText(path) : undefined;
    const kept = text === undefined ? undefined : harmless(name, text);
    return restore(
      path,
      kept === undefined ? undefined : { kind: "file", mode, bytes: new TextEncoder().encode(kept) },
    );
  });
}
