import { basename, dirname, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { OperatorContext, Places } from "../core/places.ts";
import { isAbsent } from "../os/files.ts";

/** Whose a skill or a sub-agent is. */
export type DefinitionSource = "user" | "plugin" | "project" | "bundled";

export const SOURCES_BY_PRECEDENCE: readonly DefinitionSource[] = ["user", "plugin", "project", "bundled"];

const MAX_ENTRIES = 1000;

/** A file or folder of definitions. No link may lead out of `boundary`; the user's own folders have none. */
export type Location = { path: string; source: DefinitionSource; boundary?: string };

/** False for a path at which there is known to be nothing. */
export type Survey = (path: string) => boolean;

/**
 * Lists the user's and the project's `.agentao` folder once, as they are now. A lookup that fails costs as much as a
 * listing, and a run without extensions would make one for each kind of them in each folder.
 */
export function survey({ agentaoHome, workingDirectory }: Places): Survey {
  const folders = [agentaoHome, join(workingDirectory, ".agentao")];
  const listings = new Map<string, string[] | undefined>();
  function list(folder: string): string[] | undefined {
    let failed = false;
    const names = namesIn(folder, () => failed = true);
    // A folder that cannot be listed is left to the lookups, which say why. Some file systems ignore letter case.
    return failed ? undefined : names.map((name) => name.toLowerCase());
  }
  return (path) => {
    const folder = dirname(path);
    if (folders.includes(folder) && !listings.has(folder)) listings.set(folder, list(folder));
    return listings.get(folder)?.includes(basename(path)) ?? true;
  };
}

/** The names in a folder without the hidden ones, sorted. A missing folder is empty. */
export function namesIn(folder: string, warn: (message: string) => void): string[] {
  try {
    return [...Deno.readDirSync(folder)].map(({ name }) => name).filter((name) => !name.startsWith(".")).sort();
  } catch (error) {
    if (!isAbsent(error)) warn(`Skipped ${folder}: ${messageOf(error)}`);
    return [];
  }
}

/** Every entry of the user's folders and then of the project's, each list given with its strongest folder first. */
export function definitionLocations(
  surroundings: OperatorContext,
  folders: { user: readonly (string | undefined)[]; project: readonly string[] },
  mayExist: Survey,
): Location[] {
  if (surroundings.isolated) return [];
  const { workingDirectory, warn } = surroundings;
  const entries = (folder: string) => {
    const names = mayExist(folder) ? namesIn(folder, warn) : [];
    if (names.length > MAX_ENTRIES) warn(`Only the first ${MAX_ENTRIES} entries of ${folder} were read`);
    return names.slice(0, MAX_ENTRIES).map((name) => join(folder, name));
  };
  const own = folders.user.filter((folder) => folder !== undefined);
  // In the home folder itself, the project's folders are the user's.
  const project = folders.project.map((folder) => join(workingDirectory, folder)).filter((path) => !own.includes(path));
  return [
    ...own.flatMap(entries).map((path): Location => ({ path, source: "user" })),
    ...project.flatMap(entries).map((path): Location => ({ path, source: "project", boundary: workingDirectory })),
  ];
}

/** Keeps one definition a name, sorted by name. A checkout's never takes the place of the user's or a plugin's. */
export function byPrecedence<T extends { name: string; source: DefinitionSource; path?: string }>(
  definitions: readonly T[],
  kind: string,
  warn: (message: string) => void,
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
