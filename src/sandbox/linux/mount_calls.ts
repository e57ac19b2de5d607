import type { Kernel } from "../../os/system_calls.ts";
import { EACCES, ENOENT } from "./constants.ts";

/** One system call. An `errno` in `tolerated` is no failure. */
export type MountStep =
  | {
    call: "mount";
    target: string;
    flags: number;
    source?: string;
    type?: string;
    data?: string;
    tolerated?: number[];
  }
  | { call: "unmount"; target: string; tolerated?: undefined };

const CLONE_NEWNS = 0x20000;
const MNT_DETACH = 2;
const ENOTDIR = 20, ENOTCONN = 107, ESTALE = 116;

export const MS_BIND = 1 << 12, MS_REC = 1 << 14;
/** The path is gone or out of reach, for commands as for us. */
export const UNREACHABLE = [ENOENT, EACCES, ENOTDIR, ENOTCONN, ESTALE];

/** Shows `source`, with the mounts below it, at `target`. */
export function bind(source: string, target = source, tolerated?: number[]): MountStep {
  return { call: "mount", source, target, flags: MS_BIND | MS_REC, tolerated };
}

/** Gives the calling thread a mount namespace of its own, and makes the mounts in it, or throws `NotSupported`. */
export function enterMountNamespace(kernel: Kernel, steps: readonly MountStep[]): void {
  if (kernel.call("unshare", CLONE_NEWNS) < 0) {
    throw new Deno.errors.NotSupported("the kernel refused a mount namespace");
  }
  for (const step of steps) {
    const result = step.call === "mount"
      ? kernel.attempt("mount", step.source ?? "", step.target, step.type ?? "", step.flags, step.data ?? "")
      : kernel.attempt("umount2", step.target, MNT_DETACH);
    if (result === 0 || step.tolerated?.includes(-result)) continue;
    throw new Deno.errors.NotSupported(`the kernel refused to ${step.call} ${step.target} (errno ${-result})`);
  }
}
