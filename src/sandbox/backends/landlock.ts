// The Linux back end. Landlock confines the cell's thread, and every command inherits that domain.
import { dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { tryReadDir } from "../../os/files.ts";
import { addressOf, type Kernel, O_NOFOLLOW, O_PATH } from "../../os/system_calls.ts";
import type { Confinement } from "../plan/confinement.ts";
import { HARMLESS_DEVICES, SYSTEM_TMP } from "../plan/mounts.ts";
import type { Backend, BackendFeatures, ProcessFilter } from "./backend.ts";
import { withholdInheritedFiles } from "./inherited_files.ts";

/** The first Landlock ABI that has each feature. */
const ABI = { refer: 2, truncate: 3, tcp: 4, deviceControl: 5, scopes: 6, unixSockets: 9 } as const;

const EXECUTE = 1 << 0;
const WRITE_FILE = 1 << 1;
const READ_FILE = 1 << 2;
const READ_DIR = 1 << 3;
const MAKE_DEVICE = 1 << 6 | 1 << 11;
const FIRST_RIGHTS = (1 << 13) - 1;
const REFER = 1 << 13;
const TRUNCATE = 1 << 14;
const IOCTL_DEV = 1 << 15;
const RESOLVE_UNIX = 1 << 16;
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX;
const BIND_AND_CONNECT_TCP = 0b11;
const SCOPE_ABSTRACT_SOCKETS = 0b01;
const SCOPE_SIGNALS = 0b10;
const CREATE_RULESET_VERSION = 1;
const RULE_PATH_BENEATH = 1;

export const landlock: Backend = {
  probe({ kernel, seccomp, highestVersion }) {
    // Landlock without seccomp would leave the network open, which is not the sandbox that the modes promise.
    const abi = kernel && seccomp ? Math.min(probeAbi(kernel), highestVersion) : 0;
    return abi > 0 ? landlockFeatures(abi) : undefined;
  },
  restrictThread,
  createProcessFilter,
  listGaps,
  explainFailure(output, { backend: { version = 0 } }) {
    if (version >= ABI.refer || !/cross-device link|\bEXDEV\b/i.test(output)) return undefined;
    const cause = "this kernel's Landlock lets no file move between folders";
    return { topic: "abi", cause, remedy: "use Linux 5.19 or full-access mode" };
  },
};

export function landlockFeatures(abi: number): BackendFeatures {
  return {
    version: abi,
    confinesFileTools: true,
    confinesUnixSockets: abi >= ABI.unixSockets,
    missesTruncation: abi < ABI.truncate,
    exposesWritableFolders: true,
  };
}

/** The version of Landlock that works here, or 0. Some of Red Hat's kernels say 6 and cannot scope signals. */
function probeAbi(kernel: Kernel): number {
  const abi = kernel.call("landlock_create_ruleset", 0, 0, CREATE_RULESET_VERSION);
  if (abi < ABI.scopes) return Math.max(abi, 0);
  const attributes = BigUint64Array.from([0, 0, SCOPE_SIGNALS], BigInt);
  const ruleset = kernel.call("landlock_create_ruleset", attributes, attributes.byteLength, 0);
  if (ruleset < 0) return ABI.scopes - 1;
  kernel.call("close", ruleset);
  return abi;
}

function restrictThread(kernel: Kernel, confinement: Confinement): void {
  const { backend: { version = 0 }, unixSockets, network, writable, hidden, privateFolder, sharedMemory } = confinement;
  if (confinement.runsCommands) withholdInheritedFiles(kernel);
  const since = (abi: number, bits: number) => version >= abi ? bits : 0;
  const handled = FIRST_RIGHTS | since(ABI.refer, REFER) | since(ABI.truncate, TRUNCATE) |
    since(ABI.deviceControl, IOCTL_DEV) | since(ABI.unixSockets, unixSockets ? 0 : RESOLVE_UNIX);
  const attributes = BigUint64Array.from([
    handled,
    since(ABI.tcp, network === "off" || confinement.supervised.sockets ? BIND_AND_CONNECT_TCP : 0),
    since(ABI.scopes, SCOPE_SIGNALS | (unixSockets ? 0 : SCOPE_ABSTRACT_SOCKETS)),
  ], BigInt);
  const ruleset = kernel.demand("landlock_create_ruleset", attributes, attributes.byteLength, 0);

  // A grant that fails, as for a file that has just gone, only leaves the thread with fewer rights.
  function grant(path: string, rights: number) {
    kernel.withOpen(path, O_PATH | O_NOFOLLOW, (descriptor) => {
      const add = (allowed: number) =>
        kernel.call("landlock_add_rule", ruleset, RULE_PATH_BENEATH, Uint32Array.of(allowed, 0, descriptor), 0);
      // For anything but a folder, the kernel takes only the rights that a file can have.
      if (add(rights & handled) < 0) add(rights & handled & FILE_RIGHTS);
    });
  }

  try {
    grant("/", READ_DIR);
    // Root could read any hidden file from the disk's device.
    for (const path of listAllExcept([...hidden, "/dev"])) grant(path, READ_FILE | EXECUTE);
    grant(privateFolder, READ_FILE | EXECUTE | RESOLVE_UNIX);
    for (const path of [...writable, ...HARMLESS_DEVICES, "/dev/ptmx"]) grant(path, ~MAKE_DEVICE);
    // This grant extends to the machine's entries that show through, and a read-only mount closes no socket in them.
    if (confinement.mounts?.privateTmp) grant(SYSTEM_TMP, ~(MAKE_DEVICE | RESOLVE_UNIX));
    if (sharedMemory) grant("/dev/shm", ~(MAKE_DEVICE | RESOLVE_UNIX));
    kernel.demand("landlock_restrict_self", ruleset, 0);
  } finally {
    kernel.call("close", ruleset);
  }
}

/** Landlock has no deny rules. To hide a path, we allow its siblings and those of each of its ancestors. */
function listAllExcept(hidden: readonly string[]): string[] {
  const ancestors = new Set<string>();
  for (let path of hidden) {
    while (path !== "/") ancestors.add(path = dirname(path));
  }
  return [...ancestors]
    .filter((folder) => !hidden.some((path) => isWithin(folder, path)))
    .flatMap((folder) => tryReadDir(folder).map(({ name }) => join(folder, name)))
    .filter((path) => !ancestors.has(path) && !hidden.includes(path));
}

/** Landlock lets a thread inspect only the processes of its own domain. With scopes, the same holds for signals. */
function createProcessFilter(kernel: Kernel, { backend: { version = 0 } }: Confinement): ProcessFilter {
  const unused = new BigUint64Array(1);
  const address = Number(addressOf(unused));
  const isInDomain = version >= ABI.scopes
    ? (pid: number) => kernel.call("kill", pid, 0) === 0
    // Touching the buffer keeps it alive for as long as the kernel may write to its address.
    : (pid: number) => unused.fill(0n) && kernel.call("get_robust_list", pid, address, address) === 0;
  return (pids) => pids.filter((pid) => pid > 1 && pid !== Deno.pid && isInDomain(pid));
}

function listGaps(confinement: Confinement, { hasOperatorCommands }: { hasOperatorCommands: boolean }): string[] {
  const { backend: { version = 0 }, runsCommands, mounts, keepsAttributes } = confinement;
  const gaps = [];
  if (runsCommands) {
    if (version < ABI.scopes) {
      gaps.push(`Landlock ABI ${version} cannot stop signals to this user's other processes, Agentao included.`);
    }
  }
  const attributesOpen = runsCommands && !keepsAttributes && !confinement.supervised.attributes;
  if (!mounts && (attributesOpen || (hasOperatorCommands && !confinement.supervised.isPossible))) {
    gaps.push(
      `${attributesOpen ? "Commands" : "Setup and verify commands"} can change the mode, owner and times of any file ` +
        "where this user may, because Landlock does not cover those.",
    );
  }
  return gaps;
}
