// Finds the definitions of skills and sub-agents, and decides which one wins where two have the same name.
import { dirname, join } from "node:path";
import { isWithin } from "../base/paths.ts";
import { clip, didYouMean } from "../base/text.ts";
import type { Warn } from "../base/warnings.ts";
import { invalidInput, messageOf } from "../core/errors.ts";
import type { OperatorContext, Places } from "../core/places.ts";
import { isAbsent } from "../os/files.ts";
import { findCheckout } from "../os/git/checkout.ts";

/** Where the definition of a skill or a sub-agent comes from. */
export type DefinitionSource = "user" | "plugin" | "project" | "bundled";

export const SOURCES_BY_PRECEDENCE: readonly DefinitionSource[] = ["user", "plugin", "project", "bundled"];

const MAX_ENTRIES = 1000;

/** A file or folder of definitions. No symlink may lead out of `boundary`. The user's own folders have no boundary. */
export type DefinitionLocation = { path: string; source: DefinitionSource; boundary?: string };

/** The names in a folder without the hidden ones, sorted. A missing folder is empty. */
export function listNames(folder: string, warn: Warn): string[] {
  try {
    return [...Deno.readDirSync(folder)].map(({ name }) => name).filter((name) => !name.startsWith(".")).sort();
  } catch (error) {
    if (!isAbsent(error)) warn(`Skipped ${folder}: ${messageOf(error)}`);
    return [];
  }
}

/** The working directory and the folders above it, up to the repository's root. Outside a repository, only the first. */
export function projectFolders({ workingDirectory, home }: Places): string[] {
  const top = findCheckout(workingDirectory)?.top;
  // A home folder that is kept in git is not the project of everything in it.
  if (top === undefined || (home !== undefined && isWithin(home, top))) return [workingDirectory];
  const folders = [workingDirectory];
  while (folders.at(-1) !== top) folders.push(dirname(folders.at(-1)!));
  return folders;
}

/** Lists the entries of the user's folders, then of the project's. Give each list in order of precedence. */
export function definitionLocations(
  context: OperatorContext,
  folders: { user: readonly (string | undefined)[]; project: readonly string[]; boundary?: string },
): DefinitionLocation[] {
  if (context.isolated) return [];
  const { workingDirectory, warn } = context;
  const entries = (folder: string) => {
    const names = listNames(folder, warn);
    if (names.length > MAX_ENTRIES) warn(`Only the first ${MAX_ENTRIES} entries of ${folder} were read`);
    return names.slice(0, MAX_ENTRIES).map((name) => join(folder, name));
  };
  const own = folders.user.filter((folder) => folder !== undefined);
  // When the working directory is the home folder, the two lists overlap, and such a folder counts as the user's.
  const project = folders.project.filter((folder) => !own.includes(folder));
  return [
    ...own.flatMap(entries).map((path): DefinitionLocation => ({ path, source: "user" })),
    ...project.flatMap(entries).map((path): DefinitionLocation => ({
      path,
      source: "project",
      boundary: folders.boundary ?? workingDirectory,
    })),
  ];
}

/** The definition with this name. The error lists the names that there are. */
export function requireDefinition<T extends { name: string }>(kind: string, name: string, all: readonly T[]): T {
  const found = all.find((definition) => definition.name === name);
  if (found) return found;
  const names = all.map((definition) => definition.name);
  const known = clip(names.join(", "), 2000);
  throw invalidInput(`Unknown ${kind} "${name}" (there are: ${known})${didYouMean(name, names)}`);
}

/** Keeps one definition for each name, sorted by name. A project's never replaces the user's or a plugin's. */
export function resolveByPrecedence<T extends { name: string; source: DefinitionSource; path?: string }>(
  definitions: readonly T[],
  kind: string,
  warn: Warn,
): T[] {
  const kept = new Map<string, T>();
  for (const source of SOURCES_BY_PRECEDENCE) {
    for (const definition of definitions.filter((candidate) => candidate.source === source)) {
      const winner = kept.get(definition.name);
      if (!winner) kept.set(definition.name, definition);
      else if (winner.source !== source && source !== "bundled") {
        warn(`Skipped ${definition.path}: the ${kind} "${winner.name}" is already defined by ${winner.path}`);
      }
    }
  }
  return [...kept.values()].sort((a, b) => a.name < b.name ? -1 : 1);
}
