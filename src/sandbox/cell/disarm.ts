// A git folder that a command made has no earlier state to go back to, so what could run a program is removed.
import { basename, dirname, join } from "node:path";
import { tryLstat, tryReadText } from "../../os/files.ts";
import { GIT_CONTROL_NAMES } from "../../policy/protected_paths.ts";
import { type ControlFileChange, permissionBits, restore } from "./saved_tree.ts";

/** The settings that `git init`, `clone` and `submodule` write, and an identity. None of them names a program. */
const HARMLESS: Record<string, string> = {
  core: "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks worktree " +
    "autocrlf sparsecheckout sparsecheckoutcone",
  extensions: "objectformat refstorage worktreeconfig relativeworktrees",
  remote: "url fetch tagopt mirror promisor partialclonefilter",
  branch: "remote merge",
  submodule: "url active",
  user: "name email",
  init: "defaultbranch",
};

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

/** Keeps only lines that are plainly harmless. Whatever git might read in another way is dropped. */
export function harmlessGitConfig(text: string): string {
  let allowed: string[] = [];
  return text.split(/(?<=\n)/).filter((line) => {
    if (line.trim() === "") return true;
    const section = /^\[([a-z]+)(?: "[^"\\\n]*")?\]\r?\n?$/i.exec(line)?.[1]?.toLowerCase();
    if (section !== undefined || line.trimStart().startsWith("[")) {
      allowed = section !== undefined && Object.hasOwn(HARMLESS, section) ? HARMLESS[section]?.split(" ") ?? [] : [];
      return allowed.length > 0;
    }
    const [, key = "", value = ""] = /^[ \t]*([a-z]+) = ([^\\\n]*)\n?$/i.exec(line) ?? [];
    // A URL such as `ext::program` is run by a remote helper.
    return allowed.includes(key.toLowerCase()) && !value.includes("::");
  }).join("");
}
