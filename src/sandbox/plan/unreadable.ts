// `sandbox.unreadable` inside a writable folder. Landlock cannot hide anything there, so it takes a mount.
import { absolutePath, isWithin } from "../../base/paths.ts";
import type { Places } from "../../core/places.ts";
import type { SandboxSettings } from "../../core/ports/permissions.ts";
import { tryLstat } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import { resolveWritableSetting } from "./confinement.ts";

/** The inode tells whether the file is still the one that a mount has covered. */
export type UnreadablePath = { path: string; inode: number | null };

/** The entries of `sandbox.unreadable` that exist now, in a folder that `workspace-write` opens. */
export function findUnreadableInWritable(places: Places, settings: SandboxSettings): UnreadablePath[] {
  if (!settings.unreadable?.length) return [];
  const writable = [places.workingDirectory, ...resolveWritableSetting(places, settings)];
  return settings.unreadable.flatMap((written) => {
    const path = resolveLinksOrKeep(absolutePath(written, places));
    const info = writable.some((folder) => isWithin(path, folder)) ? tryLstat(path) : undefined;
    return info ? [{ path, inode: info.ino }] : [];
  });
}
