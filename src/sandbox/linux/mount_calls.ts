import type { Kernel } from "../../os/system_calls.ts";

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
