// gVisor differs from Linux in two ways that would let commands out, and that more mounts make up for.
import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { tryLstat, tryReadDir } from "../../os/files.ts";
import { ancestorsOf } from "../plan/mounts.ts";
import { bind, type MountStep, UNREACHABLE } from "./mount_calls.ts";
import type { MountEntry } from "./mount_table.ts";

const KERNEL_FOLDERS = ["/proc", "/sys", "/dev"];

/**
 * Opening a file with `O_TRUNC` on a read-only mount fails there, but empties the file first. An overlay without an
 * upper layer refuses in time. It hides the mounts below it, so in a folder that leads to a mount or to one of the
 * `open` paths, each of the other entries is bound from an overlay of that folder.
 */
export function guardFromTruncation(
  table: readonly MountEntry[],
  open: readonly string[],
  privateFolder: string,
): MountStep[] {
  const isSpared = (path: string) => [...open, ...KERNEL_FOLDERS].some((folder) => isWithin(path, folder));
  const ends = [...open, ...table.map(({ path }) => path)];
  const ways = new Set([...ends, ...ends.flatMap(ancestorsOf)]);
  const listings = [...ways].filter((path) => !isSpared(path) && tryLstat(path)?.isDirectory).map((folder) => ({
    folder,
    names: tryReadDir(folder).filter(({ name, isDirectory, isFile }) =>
      (isDirectory || isFile) && !ways.has(join(folder, name)) && !isSpared(join(folder, name))
    ).map(({ name }) => name),
  }));
  const makeFolder = () => Deno.makeTempDirSync({ dir: privateFolder, prefix: "overlay-" });
  const [stage, empty] = [makeFolder(), makeFolder()];
  return listings.filter(({ names }) => names.length > 0).flatMap(({ folder, names }): MountStep[] => [
    { call: "mount", source: "overlay", type: "overlay", target: stage, flags: 0, data: `lowerdir=${folder}:${empty}` },
    ...names.map((name) => bind(join(stage, name), join(folder, name), UNREACHABLE)),
    { call: "unmount", target: stage },
  ]);
}

/** Anybody may read any process's variables there. This covers those of the threads that exist now. */
export function coverProcessVariables(): MountStep[] {
  const namesIn = (folder: string) => tryReadDir(folder).map(({ name }) => name).filter((name) => /^\d+$/.test(name));
  return namesIn("/proc").flatMap((pid) => namesIn(`/proc/${pid}/task`)).flatMap((thread): MountStep[] => [
    bind("/dev/null", `/proc/${thread}/environ`, UNREACHABLE),
    { call: "mount", source: "none", type: "tmpfs", target: `/proc/${thread}/task`, flags: 0, tolerated: UNREACHABLE },
  ]);
}
