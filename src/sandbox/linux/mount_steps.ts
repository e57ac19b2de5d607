// Turns a mount plan into system calls, and makes the mount points that they need. It uses only the classic `mount`,
// since gVisor and old kernels lack the newer calls.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { tryLstat, tryReadDir } from "../../os/files.ts";
import { makeMountPoint, recordMountPoints } from "../host/mount_points.ts";
import { isPrivateFolderName } from "../host/private_folder.ts";
import type { Confinement } from "../plan/confinement.ts";
import { ancestorsOf, type Layer, type MountPlan, SYSTEM_TMP } from "../plan/mounts.ts";
import { EINVAL } from "./constants.ts";
import { coverProcessVariables, guardFromTruncation } from "./gvisor_mounts.ts";
import { bind, type MountStep, MS_BIND, MS_REC, UNREACHABLE } from "./mount_calls.ts";
import { type MountEntry, MS_NODEV, readMountTable } from "./mount_table.ts";

const MS_RDONLY = 1, MS_REMOUNT = 32, MS_PRIVATE = 1 << 18;
/** Each entry costs a mount, and the /tmp of a machine that is never cleaned can have many thousands. */
const MAX_TMP_ENTRIES = 256;

type Surroundings = Pick<Confinement, "privateFolder" | "workspace" | "home" | "unixSockets">;

/** Mounts are bound with all that lies below them, so a later step never undoes an earlier one. */
export function prepareMounts(plan: MountPlan, surroundings: Surroundings): MountStep[] {
  if (plan.privateTmp) makePrivateTmp(plan.privateTmp);
  const table = readMountTable();
  const sourceOf = (path: string) => {
    const layer = plan.layers.findLast((layer) => isWithin(path, layer.path));
    return layer?.kind === "bind" ? layer.source : path;
  };
  const lock = (path: string) => [bind(path), makeReadOnly(path, flagsAt(table, sourceOf(path)))];
  const cover = (path: string, isDirectory?: boolean) => coverSteps(path, isDirectory, table);
  const devices = plan.devices?.filter((path) => tryLstat(path)) ?? [];
  const open = [...plan.writable, ...plan.layers.map(({ path }) => path), ...devices];
  return [
    // Nothing that we mount reaches the machine, and nothing that it mounts later arrives here writable.
    { call: "mount", target: "/", flags: MS_REC | MS_PRIVATE },
    ...plan.layers.map((layer) => mountLayer(layer, plan)),
    ...plan.writable.filter((path) => tryLstat(path)).map((path) => bind(path)),
    // gVisor opens no device for writing on a read-only mount.
    ...devices.map((path) => bind(path)),
    ...plan.amendsGvisor
      ? [...guardFromTruncation(table, open, surroundings.privateFolder), ...coverProcessVariables()]
      : [],
    ...makeOthersReadOnly(table, open, plan),
    ...plan.pinned.map((path) => bind(path)),
    ...plan.locked.flatMap(lock),
    ...plan.covered.flatMap((path) => cover(path, tryLstat(path)?.isDirectory)),
    ...listMirrors(plan, surroundings).flatMap((mirror) => mirrorSteps(mirror, plan, cover)),
    ...plan.withheld.filter((path) => dirname(path) === "/" && tryLstat(path))
      .flatMap((path) => cover(path, tryLstat(path)?.isDirectory)),
  ];
}

function makePrivateTmp(path: string): void {
  Deno.mkdirSync(path, { recursive: true });
  // A mount would follow a symlink that a command had left there.
  if (!tryLstat(path)?.isDirectory) throw new Deno.errors.NotSupported(`${path} is not a folder`);
}

function makeReadOnly(target: string, flags: number, tolerated?: number[]): MountStep {
  return { call: "mount", target, flags: flags | MS_REMOUNT | MS_BIND | MS_RDONLY, tolerated };
}

function flagsAt(table: readonly MountEntry[], path: string): number {
  const above = table.filter((mount) => isWithin(path, mount.path));
  return above.sort((a, b) => b.path.length - a.path.length)[0]?.flags ?? 0;
}

function mountLayer(layer: Layer, { access }: MountPlan): MountStep {
  if (layer.kind === "bind") return bind(layer.source, layer.path);
  const options = Object.entries({ lowerdir: layer.path, upperdir: layer.upper, workdir: layer.work })
    .map(([name, path]) => `${name}=${path.replace(/[\\,:]/g, "\\$&")}`);
  // Only the machine's root may use the `trusted` attributes, in which an overlay otherwise notes what was removed.
  const data = [...options, ...access === "thread" ? [] : ["userxattr"]].join();
  return { call: "mount", source: "overlay", type: "overlay", target: layer.path, flags: 0, data };
}

function makeOthersReadOnly(
  table: readonly MountEntry[],
  open: readonly string[],
  { devices }: MountPlan,
): MountStep[] {
  return table.filter(({ path }) => !open.some((folder) => isWithin(path, folder))).map(({ path, flags }) =>
    // A mount that a later one has buried is still listed, but its path is no longer a mount point.
    makeReadOnly(path, flags | (devices ? MS_NODEV : 0), path === "/" ? [] : [...UNREACHABLE, EINVAL])
  );
}

/** A device on a `nodev` mount cannot be opened even by root, whereas an empty file would pass for the real contents. */
function coverSteps(target: string, isDirectory: boolean | undefined, table: readonly MountEntry[]): MountStep[] {
  if (isDirectory) return [{ call: "mount", source: "none", type: "tmpfs", target, flags: MS_RDONLY, data: "mode=0" }];
  return [bind("/dev/null", target), makeReadOnly(target, flagsAt(table, "/dev/null") | MS_NODEV)];
}

/** `standIn` takes the place of `folder`, and shows these of its entries. */
type Mirror = { folder: string; standIn: string; entries: Entry[] };
type Entry = { path: string; info: Deno.FileInfo };

/**
 * A cover is lost when its file is replaced, and cannot go on a file that is made later. So the folder that holds a
 * withheld path is replaced as a whole. Inner folders come first, since outer ones carry them along.
 */
function listMirrors(plan: MountPlan, surroundings: Surroundings): Mirror[] {
  const parents = plan.withheld.flatMap((path) =>
    ancestorsOf(path).findLast((folder) => tryLstat(folder)?.isDirectory) ?? []
  );
  const folders = [...new Set(parents)].filter((folder) => !(plan.privateTmp && folder === SYSTEM_TMP));
  const mirrors = folders.sort((a, b) => b.length - a.length).map((folder) => {
    const standIn = Deno.makeTempDirSync({ dir: surroundings.privateFolder, prefix: "mirror-" });
    return { folder, standIn, entries: listEntries(folder) };
  });
  if (!plan.privateTmp) return mirrors;
  return [...mirrors, { folder: SYSTEM_TMP, standIn: plan.privateTmp, entries: chooseTmpEntries(plan, surroundings) }];
}

function listEntries(folder: string, accepts = (_name: string) => true): Entry[] {
  return tryReadDir(folder).filter(({ name }) => accepts(name)).flatMap(({ name }) => {
    const info = tryLstat(join(folder, name));
    return info ? [{ path: join(folder, name), info }] : [];
  });
}

/** What the run itself needs, and then the newest of the rest. Other runs' temp folders are left out. */
function chooseTmpEntries({ writable }: MountPlan, { workspace, home, privateFolder, unixSockets }: Surroundings) {
  const needed = [...writable, workspace, home ?? "/", Deno.execPath()];
  const isNeeded = ({ path }: Entry) => needed.some((other) => isWithin(other, path));
  const entries = listEntries(SYSTEM_TMP, (name) => {
    return !isPrivateFolderName(name) ||
      [privateFolder, workspace].some((own) => isWithin(own, join(SYSTEM_TMP, name)));
  });
  const others = entries.filter((entry) => !isNeeded(entry))
    .filter(({ info }) => info.isDirectory || info.isFile || info.isSymlink || (info.isSocket && unixSockets))
    .sort((a, b) => Number(b.info.mtime) - Number(a.info.mtime));
  return [...entries.filter(isNeeded), ...others.slice(0, MAX_TMP_ENTRIES)];
}

function mirrorSteps(
  { folder, standIn, entries }: Mirror,
  { withheld, privateTmp }: MountPlan,
  cover: (path: string, isDirectory: boolean) => MountStep[],
): MountStep[] {
  // The entry that holds the stand-in goes first, or it would take along a copy of every mount made before it.
  const holdsStandIn = ({ path }: Entry) => Number(isWithin(standIn, path));
  const shown = entries.toSorted((a, b) => holdsStandIn(b) - holdsStandIn(a))
    .map((entry) => ({ ...entry, mountPoint: join(standIn, basename(entry.path)) }))
    .filter(({ mountPoint, path, info }) => makeMountPoint(mountPoint, path, info));
  if (standIn === privateTmp) recordMountPoints(privateTmp, shown.map(({ mountPoint }) => mountPoint));
  const steps = shown.filter(({ info }) => !info.isSymlink).flatMap(({ mountPoint, path, info }) =>
    withheld.includes(path) ? cover(mountPoint, info.isDirectory) : [bind(path, mountPoint, UNREACHABLE)]
  );
  return [bind(standIn), ...steps, bind(standIn, folder), { call: "unmount", target: standIn }];
}
