// Where the credential stores really are, and which of them a writable folder would expose.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { Places } from "../../core/places.ts";
import type { SandboxSettings } from "../../core/ports/permissions.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import { credentialStores, isEnvFile } from "../../policy/protected_paths.ts";

/** Every run pays for this. Most stores do not exist, and listing their few folders beats failing to find each. */
export function hiddenPaths(places: Places, settings: SandboxSettings): string[] {
  const stores = credentialStores(places, settings);
  const parents = new Set(stores.map((store) => dirname(store)));
  const listings = new Map<string, { real: string; entries?: Deno.DirEntry[] }>();

  function find(path: string): { real: string; isAbsent?: boolean } {
    const name = basename(path);
    const { real, entries } = name && parents.has(dirname(path))
      ? list(dirname(path))
      : { real: "", entries: undefined };
    const alike = entries?.filter((entry) => entry.name.toLowerCase() === name.toLowerCase());
    const isPlain = alike?.every((entry) => entry.name === name && !entry.isSymlink);
    return isPlain ? { real: join(real, name), isAbsent: alike?.length === 0 } : { real: resolveLinksOrKeep(path) };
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

/** Says so if one of the usual credential stores lies in a writable folder, where Landlock could not hide it. */
export function findExposedStore(
  writable: readonly string[],
  places: Places,
  { readable }: SandboxSettings,
): string | undefined {
  // Where the home folder is the workspace, as on many runners, our folder is guarded as a control file, and the gaps
  // say that its records can be read.
  const guarded = join(places.workingDirectory, ".agentao");
  for (const store of hiddenPaths(places, { readable })) {
    if (isWithin(store, guarded) && !isEnvFile(store)) continue;
    const folder = writable.find((folder) => isWithin(store, folder) || isWithin(folder, store));
    if (folder !== undefined && tryLstat(store)) {
      return `the writable folder ${folder} would expose the credential store ${store}`;
    }
  }
}
