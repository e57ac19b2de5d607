import {
  addressOf,
  capabilityHeader,
  type Kernel,
  openKernel,
  PR_SET_DUMPABLE,
  readCapabilities,
} from "../../os/system_calls.ts";
import type { ProcessFilter } from "../backends/backend.ts";
import { BACKENDS } from "../backends/table.ts";
import type { Confinement } from "../plan/confinement.ts";
import { raiseLoopback } from "./namespace_holder.ts";
import { seccompFilter } from "./seccomp.ts";

const PR_SET_NO_NEW_PRIVS = 38;
const SECCOMP_SET_MODE_FILTER = 1;
const CLONE_NEWNET = 0x40000000;
/** CHOWN, DAC_OVERRIDE and FOWNER: with these, root still works in a checkout that another user owns. */
const KEPT_CAPABILITIES = 0b1011;

/**
 * Confines the calling thread, and all that it starts, for good. `beforeSeccomp` runs after every step but the last,
 * which installs the system call filter. Returns the back end's process filter, if it has one.
 */
export function lockThread(confinement: Confinement, beforeSeccomp: () => void): ProcessFilter | undefined {
  const backend = BACKENDS[confinement.backend.name];
  const kernel = openKernel();
  // Otherwise a command could read our memory and variables through the cell's thread, which shares its domain.
  if (confinement.runsCommands) kernel.demand("prctl", PR_SET_DUMPABLE, 0);
  if (confinement.mode === "full-access") return undefined;

  if (confinement.namespace === "thread") {
    kernel.demand("unshare", CLONE_NEWNET);
    raiseLoopback();
  }
  kernel.demand("prctl", PR_SET_NO_NEW_PRIVS, 1);
  backend.restrictThread?.(kernel, confinement);
  dropCapabilities(kernel);
  beforeSeccomp();
  if (confinement.seccomp) applySeccomp(kernel, confinement);
  return backend.createProcessFilter?.(kernel, confinement);
}

function dropCapabilities(kernel: Kernel): void {
  const kept = readCapabilities(kernel) & KEPT_CAPABILITIES;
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
