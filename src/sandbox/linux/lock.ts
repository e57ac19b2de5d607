import {
  addressOf,
  capabilitiesOf,
  capabilityHeader,
  type Kernel,
  openKernel,
  PR_SET_DUMPABLE,
} from "../../os/system_calls.ts";
import type { Confinement } from "../confinement.ts";
import { ABI, applyLandlock } from "./landlock.ts";
import { raiseLoopback } from "./namespace_holder.ts";
import { seccompFilter } from "./seccomp.ts";

const PR_SET_NO_NEW_PRIVS = 38;
const SECCOMP_SET_MODE_FILTER = 1;
const CLONE_NEWNET = 0x40000000;
const CLOSE_RANGE_CLOEXEC = 4;
const AFTER_STDERR = 3, HIGHEST_DESCRIPTOR = 0xffffffff;
/** CHOWN, DAC_OVERRIDE and FOWNER: with these, root still works in a checkout that another user owns. */
const KEPT_CAPABILITIES = 0b1011;

/** Picks out the processes that the locked thread started, however far they have detached themselves. */
export type DomainFilter = (pids: readonly number[]) => number[];

/**
 * Locks the calling thread, and so all that it starts, for good. `beforeSeccomp` runs when only the system call filter
 * is still missing. Without Landlock there is no domain, and nothing is returned.
 */
export function lockThread(confinement: Confinement, beforeSeccomp: () => void): DomainFilter | undefined {
  const kernel = openKernel();
  // Otherwise a command could read our memory and variables through the cell's thread, which has its own rights.
  if (confinement.runsCommands) kernel.demand("prctl", PR_SET_DUMPABLE, 0);
  if (confinement.mode === "full-access") return undefined;

  if (confinement.namespace === "thread") {
    kernel.demand("unshare", CLONE_NEWNET);
    raiseLoopback();
  }
  kernel.demand("prctl", PR_SET_NO_NEW_PRIVS, 1);
  if (confinement.landlockAbi > 0) {
    // Landlock judges a file when it is opened, so commands must not inherit one that our own parent left open.
    if (confinement.runsCommands) kernel.demand("close_range", AFTER_STDERR, HIGHEST_DESCRIPTOR, CLOSE_RANGE_CLOEXEC);
    applyLandlock(kernel, confinement);
  }
  dropCapabilities(kernel);
  beforeSeccomp();
  if (confinement.seccomp) applySeccomp(kernel, confinement);
  return confinement.landlockAbi > 0 ? domainFilter(kernel, confinement.landlockAbi) : undefined;
}

function dropCapabilities(kernel: Kernel): void {
  const kept = capabilitiesOf(kernel) & KEPT_CAPABILITIES;
  kernel.demand("capset", capabilityHeader(), Uint32Array.of(kept, kept, 0, 0, 0, 0));
}

function applySeccomp(kernel: Kernel, confinement: Confinement): void {
  // A group whose leader is outside our process namespace reads as 0, and cannot be named by commands either.
  const own = { process: Deno.pid, group: kernel.demand("getpgid", 0) || 1, thread: kernel.demand("gettid") };
  const filter = seccompFilter(confinement, own, Deno.build.arch);
  // The header and the instructions share a buffer, which keeps the instructions alive during the call.
  const program = new BigUint64Array(2 + filter.length / 2);
  new Uint32Array(program.buffer, 16).set(filter);
  program.set([BigInt(filter.length / 2), addressOf(program) + 16n]);
  kernel.demand("seccomp", SECCOMP_SET_MODE_FILTER, 0, program);
}

/** Landlock lets a thread inspect, and from the scopes on also signal, only the processes of its own domain. */
function domainFilter(kernel: Kernel, abi: number): DomainFilter {
  const unused = new BigUint64Array(1);
  const address = Number(addressOf(unused));
  const reaches = abi >= ABI.scopes
    ? (pid: number) => kernel.call("kill", pid, 0) === 0
    // Touching the buffer keeps it alive for as long as the kernel may write to its address.
    : (pid: number) => unused.fill(0n) && kernel.call("get_robust_list", pid, address, address) === 0;
  return (pids) => pids.filter((pid) => pid > 1 && pid !== Deno.pid && reaches(pid));
}
