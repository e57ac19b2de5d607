// Where the credential stores really are, and which of them a writable folder would expose.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { Places } from "../../core/places.ts";
import type { SandboxSettings } from "../../core/ports/permissions.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { projectPath } from "../../os/project_folder.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import { credentialStores, isEnvFile } from "../../policy/protected_paths.ts";

/**
 * The real paths of the credential stores. Most do not exist, and failed lookups are slow, so this lists their few
 * parent folders instead. That takes a fifth of the time, which every run would otherwise spend at its start.
 */
export function hiddenPaths(places: Places, settings: SandboxSettings): string[] {
  const stores = credentialStores(places, settings);
  const parents = new Set(stores.map((store) => dirname(store)));
  const listings = new Map<string, { real: string; entries?: Deno.DirEntry[] }>();

  function find(path: string): { real: string; isAbsent?: boolean } {
    const name = basename(path);
    const { real, entries } = name && parents.has(dirname(path))
      ? list(dirname(path))
      : { real: "", entries: undefined };
    const sameName = entries?.filter((entry) => entry.name.toLowerCase() === name.toLowerCase());
    const isPlain = sameName?.every((entry) => entry.name === name && !entry.isSymlink);
    return isPlain ? { real: join(real, name), isAbsent: sameName?.length === 0 } : { real: resolveLinksOrKeep(path) };
  }

  function list(folder: string) {
    let listing = listings.get(folder);
    if (!listing) {
      const { real, isAbsent } = find(folder);
      listing = { real, entries: isAbsent ? [] : unlessFailing(() => [...Deno.readDirSync(real)]) };
      listings.set(folder, listing);
    }
    return listing;
  }

  return [...new Set(stores.map((store) => find(store).real))];
}

/** Describes the first of the usual credential stores that overlaps a writable folder, if any does. */
export function findExposedStore(
  writable: readonly string[],
  places: Places,
  { readable }: SandboxSettings,
): string | undefined {
  // Where the home folder is the workspace, as on many runners, our folder is guarded as a control file, and the gaps
  // say that its records can be read.
  const guarded = projectPath(places.workingDirectory);
  for (const store of hiddenPaths(places, { readable })) {
    if (isWithin(store, guarded) && !isEnvFile(store)) continue;
    const folder = writable.find((folder) => isWithin(store, folder) || isWithin(folder, store));
    if (folder !== undefined && tryLstat(store)) {
      return `the writable folder ${folder} would expose the credential store ${store}`;
    }
  }
}
