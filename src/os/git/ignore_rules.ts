import { join, sep } from "node:path";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import { type Ignore, ignore } from "../../libs/ignore.ts";

/** From the strongest to the weakest, as in ripgrep. Within one kind, the nearest file that has an opinion wins. */
const IGNORE_FILES = [".rgignore", ".ignore", ".gitignore", ".git/info/exclude"];

/** The ignore files in force in a folder, in the order in which they are asked. */
export type IgnoreRules = readonly { name: string; prefix: string; rules: Ignore }[];

/** Adds a folder's own ignore files. `has` saves reads when the folder's names are known. */
export async function rulesIn(
  folder: string,
  inherited: IgnoreRules,
  options: { files: Pick<FileSystem, "stat" | "readBytes">; inRepository: boolean; has?(name: string): boolean },
): Promise<IgnoreRules> {
  const { files, inRepository, has } = options;
  const startsRepository = inRepository &&
    (has?.(".git") ?? await files.stat(join(folder, ".git")).then(Boolean, () => false));
  const kinds = await Promise.all(IGNORE_FILES.map(async (name) => {
    const outer = startsRepository && name.startsWith(".git") ? [] : inherited.filter((file) => file.name === name);
    if (has?.(name.split("/")[0]!) === false) return outer;
    const bytes = await files.readBytes(join(folder, name)).catch(() => undefined);
    if (!bytes) return outer;
    const rules = newRules().add(new TextDecoder().decode(bytes));
    return [{ name, prefix: join(folder, sep), rules }, ...outer];
  }));
  return kinds.flat();
}

export function isIgnored(path: string, isFolder: boolean, ignoreRules: IgnoreRules): boolean {
  for (const { prefix, rules } of ignoreRules) {
    const { ignored, unignored } = rules.test(path.slice(prefix.length) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/**
 * The rules for below a folder that is searched. The library would carry a folder's exclusion down to all that it
 * holds, although the folder was asked for by name or brought back by a stronger file.
 */
export function entering(folder: string, ignoreRules: IgnoreRules): IgnoreRules {
  return ignoreRules.map((file) => {
    const path = join(folder, sep).slice(file.prefix.length).replaceAll(sep, "/");
    if (path === "" || !file.rules.ignores(path)) return file;
    const rules = newRules().add(file.rules);
    return { ...file, rules: rules.add(`!/${path.replace(/[\\*?[\]]/g, "\\$&")}`) };
  });
}

/** Rules that ignore everything below this folder, whose path ends in a separator. */
export function ignoringAll(prefix: string): IgnoreRules {
  return [{ name: ".gitignore", prefix, rules: newRules().add("*") }];
}

function newRules(): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true });
}
