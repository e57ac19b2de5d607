// Reads the folder in which overlayfs keeps a run's changes. A deleted entry is a character device there, and a folder
// that was deleted and made anew has an attribute that hides the one below it.
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../../base/paths.ts";
import { removeTree } from "../../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../../os/files.ts";
import { listTree } from "../../../os/list_tree.ts";
import { type Kernel, openKernel } from "../../../os/system_calls.ts";
import { moveTree, withWritable } from "../../proof/move_tree.ts";
import { placeBelow } from "../restore_point.ts";
import type { UpperLayer } from "./protocol.ts";

const STAGING_NAME = ".agentao-incoming";

/** Whether a run has written or deleted this path. A path outside the overlays may have been. */
export function hasWritten(kernel: Kernel, layers: readonly UpperLayer[], path: string): boolean {
  const layer = layers.find(({ root }) => isWithin(path, root));
  if (!layer) return true;
  let place = layer.upper;
  for (const name of relative(layer.root, path).split("/")) {
    const info = tryLstat(place = join(place, name));
    if (!info) return false;
    if (!info.isDirectory || isOpaque(kernel, place)) return true;
  }
  return true;
}

export type ApplyOptions = {
  leaveOut: readonly string[];
  /** A file that somebody has written since then is moved to `rescueTo`, and not overwritten. */
  sinceMs: number;
  rescueTo: string;
};

/**
 * Makes the changes in the roots themselves. Every file is first copied to its root's file system, so a full disk stops
 * this before anything has changed. If it is stopped later, calling it again finishes the work.
 */
export function applyLayers(layers: readonly UpperLayer[], options: ApplyOptions): void {
  using kernel = openKernel();
  try {
    const steps = layers.flatMap((layer) => stage(kernel, layer, options));
    for (const step of steps) step();
  } finally {
    for (const { root } of layers) removeTree(join(root, STAGING_NAME));
  }
}

/** Gives the steps that remain, none of which needs room for a file's contents. */
function stage(kernel: Kernel, { root, upper }: UpperLayer, options: ApplyOptions): (() => void)[] {
  const staging = join(root, STAGING_NAME);
  removeTree(staging);
  Deno.mkdirSync(staging);
  const steps: (() => void)[] = [];
  const lastSteps: (() => void)[] = [];
  const entries = listTree(upper, ({ name }) => !options.leaveOut.includes(join(root, name)));

  for (const { name, path, info } of entries) {
    const target = join(root, name);
    const step = (work: () => void) => steps.push(() => withWritable([dirname(target)], work));
    if (info.isDirectory) {
      const isNew = isOpaque(kernel, path);
      step(() => {
        if (isNew || !tryLstat(target)?.isDirectory) clear(target, path, options);
        Deno.mkdirSync(target, { recursive: true });
      });
      lastSteps.unshift(() => unlessFailing(() => Deno.chmodSync(target, info.mode!)));
    } else if (info.isFile || info.isSymlink) {
      const draft = join(staging, String(steps.length));
      if (info.isSymlink) Deno.symlinkSync(Deno.readLinkSync(path), draft);
      else {
        Deno.copyFileSync(path, draft);
        Deno.utimeSync(draft, info.mtime!, info.mtime!);
        unlessFailing(() => Deno.chownSync(draft, info.uid, info.gid));
      }
      step(() => {
        clear(target, path, options);
        Deno.renameSync(draft, target);
      });
    } else step(() => clear(target, path, options));
  }
  return [...steps, ...lastSteps];
}

/** A file with the time of its `replacement` came from an earlier call, and is nobody's edit. */
function clear(target: string, replacement: string, options: ApplyOptions): void {
  const info = tryLstat(target);
  if (info?.isDirectory) {
    withWritable([target], () => {
      for (const { name } of tryReadDir(target)) clear(join(target, name), join(replacement, name), options);
    });
  }
  const modifiedMs = info?.isFile ? info.mtime!.getTime() : 0;
  const isEdited = modifiedMs > options.sinceMs && modifiedMs !== tryLstat(replacement)?.mtime?.getTime();
  if (isEdited) moveTree(target, placeBelow(options.rescueTo, target), removeTree);
  else removeTree(target);
}

function isOpaque(kernel: Kernel, folder: string): boolean {
  const value = new Uint8Array(1);
  return kernel.call("getxattr", folder, "user.overlay.opaque", value, 1) === 1 &&
    String.fromCharCode(value[0]!) === "y";
}
