import { dirname, join, parse } from "node:path";
import { invalidInput, messageOf } from "../core/errors.ts";
import { nameOnWindows } from "../policy/protected_paths.ts";
import { isAbsent, unlessFailing } from "./files.ts";

export const MAX_LINKS = 40;
const SEPARATOR = Deno.build.os === "windows" ? /[\\/]/ : "/";

/** Follows every symlink in an absolute path, also a dangling one, and keeps the part that does not exist yet. */
export function resolveLinks(path: string): string {
  // Deno removes `..` from the text, whereas the kernel goes up from where a link led.
  const resolved = path.includes("..") ? undefined : unlessFailing(() => Deno.realPathSync(path));
  if (resolved !== undefined) return resolved;

  let real = parse(path).root;
  const pending = path.slice(real.length).split(SEPARATOR).reverse();
  for (let links = 0, name = pending.pop(); name !== undefined; name = pending.pop()) {
    const next = name === ".." ? dirname(real) : entryIn(real, name);
    const target = unlessFailing(() => Deno.lstatSync(next).isSymlink ? Deno.readLinkSync(next) : undefined);
    if (target === undefined) {
      real = next;
      continue;
    }
    if (++links > MAX_LINKS) throw new Deno.errors.FilesystemLoop(`Too many levels of symbolic links in ${path}`);
    const { root } = parse(target);
    real = root || real;
    pending.push(...target.slice(root.length).split(SEPARATOR).reverse());
  }
  return real;
}

/** Windows has several spellings for a name, such as `PROGRA~1` and `name.`, and rules are matched against the real one. */
function entryIn(folder: string, name: string): string {
  if (Deno.build.os !== "windows") return join(folder, name);
  const path = join(folder, nameOnWindows(name));
  return unlessFailing(() => Deno.realPathSync(path)) ?? path;
}

/** The real path. For a symlink loop it returns the path itself, through which nothing can be opened. */
export function resolveLinksOrKeep(path: string): string {
  return unlessFailing(() => resolveLinks(path)) ?? path;
}

/** The real path, or undefined if nothing is there. */
export function existingRealPath(path: string): string | undefined {
  try {
    return Deno.realPathSync(path);
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw invalidInput(`${path}: cannot be read: ${messageOf(error)}`, { cause: error });
  }
}
