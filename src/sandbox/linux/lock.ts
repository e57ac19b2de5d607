import { addressOf, type Kernel, openKernel, PR_SET_DUMPABLE } from "../../os/system_calls.ts";
import type { ProcessFilter } from "../backends/backend.ts";
import { BACKENDS } from "../backends/table.ts";
import { type Confinement, hasOwnProcess } from "../plan/confinement.ts";
import { dropCapabilities } from "./capabilities.ts";
import { EBUSY, EINVAL, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_SET_MODE_FILTER } from "./constants.ts";
import { enterMountNamespace, type MountStep } from "./mount_calls.ts";
import { type Forward, raiseLoopback } from "./namespace_holder.ts";
import { type Filter, seccompFilter, supervisionFilter } from "./seccomp.ts";

const PR_SET_NO_NEW_PRIVS = 38;
const SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV = 32;
const CLONE_NEWNET = 0x40000000;
const O_WRONLY = 1;
const LOWEST_OPEN_PORT_SETTING = "/proc/sys/net/ipv4/ip_unprivileged_port_start";

/** What the host has prepared for the thread's namespaces. */
export type NamespaceContents = { forwards: readonly Forward[]; mountSteps: readonly MountStep[] };

/**
 * Confines the calling thread, and all that it starts, for good. `beforeSeccomp` runs after every step but the last,
 * which installs the system call filter. Returns the back end's process filter, if it has one.
 */
export function lockThread(
  confinement: Confinement,
  { forwards, mountSteps }: NamespaceContents,
  beforeSeccomp: () => void,
): ProcessFilter | undefined {
  const backend = BACKENDS[confinement.backend.name];
  const kernel = openKernel();
  // Otherwise a command could read our memory and variables through the cell's thread, which shares its domain.
  if (confinement.runsCommands) kernel.demand("prctl", PR_SET_DUMPABLE, 0);
  if (confinement.mode === "full-access") return undefined;

  if (confinement.namespace === "thread") {
    kernel.demand("unshare", CLONE_NEWNET);
    raiseLoopback(forwards);
    // The holder has no capabilities, and may have to listen on a low port. The setting is this namespace's own.
    kernel.withOpen(LOWEST_OPEN_PORT_SETTING, O_WRONLY, (file) => kernel.call("write", file, "0", 1));
  }
  if (confinement.mounts) enterMountNamespace(kernel, mountSteps);
  kernel.demand("prctl", PR_SET_NO_NEW_PRIVS, 1);
  backend.restrictThread?.(kernel, confinement);
  dropCapabilities(kernel);
  beforeSeccomp();
  if (confinement.seccomp) applySeccomp(kernel, confinement);
  return backend.createProcessFilter?.(kernel, confinement);
}

/**
 * Returns a function that installs the supervisor's filter on the calling thread, and returns its listener. That waits
 * until commands are expected, by when the `ffi` permission is gone, so all that needs the permission happens now.
 */
export function prepareSupervision(confinement: Confinement): () => number {
  const kernel = openKernel();
  const program = asProgram(supervisionFilter(confinement, Deno.build.arch));
  const install = (flags: number) => kernel.attempt("seccomp", SECCOMP_SET_MODE_FILTER, flags, program.address);
  return () => {
    // Since Linux 5.19, a signal need not interrupt a call that the supervisor is already making.
    let listener = install(SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
    if (listener === -EINVAL) listener = install(SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (listener === -EBUSY) throw new Error("this process already runs under another seccomp supervisor");
    if (listener < 0) throw new Error(`the kernel refused a seccomp listener (errno ${-listener})`);
    return listener;
  };
}

function applySeccomp(kernel: Kernel, confinement: Confinement): void {
  // A group whose leader is outside our process namespace reads as 0, and cannot be named by commands either.
  const group = (pid: number) => kernel.demand("getpgid", pid) || 1;
  const host = hasOwnProcess(confinement) ? { process: Deno.ppid, group: group(Deno.ppid) } : undefined;
  const own = { process: Deno.pid, group: group(0), thread: kernel.demand("gettid"), host };
  const { memory } = asProgram(seccompFilter(confinement, own, Deno.build.arch));
  kernel.demand("seccomp", SECCOMP_SET_MODE_FILTER, 0, memory);
}

/** A `sock_fprog` followed by its instructions. The address is valid for as long as the result is kept. */
function asProgram(filter: Filter): { memory: BigUint64Array<ArrayBuffer>; address: number } {
  const memory = new BigUint64Array(2 + filter.length / 2);
  new Uint32Array(memory.buffer, 16).set(filter);
  memory.set([BigInt(filter.length / 2), addressOf(memory) + 16n]);
  return { memory, address: Number(addressOf(memory)) };
}
