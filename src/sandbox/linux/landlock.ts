import { dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { tryReadDir } from "../../os/files.ts";
import type { Kernel } from "../../os/system_calls.ts";
import type { Confinement } from "../confinement.ts";

/** The first Landlock ABI that has each feature. */
export const ABI = { refer: 2, truncate: 3, tcp: 4, deviceControl: 5, scopes: 6, unixSockets: 9 } as const;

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
const O_PATH = 0x200000;
const O_NOFOLLOW = Deno.build.arch === "aarch64" ? 0x8000 : 0x20000;

const HARMLESS_DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx"].map((name) => `/dev/${name}`);

/** The version of Landlock that works here, or 0. Some of Red Hat's kernels say 6 and cannot scope signals. */
export function probeLandlock(kernel: Kernel): number {
  const abi = kernel.call("landlock_create_ruleset", 0, 0, CREATE_RULESET_VERSION);
  if (abi < ABI.scopes) return Math.max(abi, 0);
  const attributes = BigUint64Array.from([0, 0, SCOPE_SIGNALS], BigInt);
  const ruleset = kernel.call("landlock_create_ruleset", attributes, attributes.byteLength, 0);
  if (ruleset < 0) return ABI.scopes - 1;
  kernel.call("close", ruleset);
  return abi;
}

/** Confines the calling thread, and all that it starts, for good. */
export function applyLandlock(kernel: Kernel, confinement: Confinement): void {
  const { landlockAbi, unixSockets, network, writable, hidden, privateFolder, sharedMemory } = confinement;
  const since = (abi: number, bits: number) => landlockAbi >= abi ? bits : 0;
  const handled = FIRST_RIGHTS | since(ABI.refer, REFER) | since(ABI.truncate, TRUNCATE) |
    since(ABI.deviceControl, IOCTL_DEV) | since(ABI.unixSockets, unixSockets ? 0 : RESOLVE_UNIX);
  const attributes = BigUint64Array.from([
    handled,
    since(ABI.tcp, network === "off" ? BIND_AND_CONNECT_TCP : 0),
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
    for (const path of allBut([...hidden, "/dev"])) grant(path, READ_FILE | EXECUTE);
    grant(privateFolder, READ_FILE | EXECUTE | RESOLVE_UNIX);
    for (const path of [...writable, ...HARMLESS_DEVICES]) grant(path, ~MAKE_DEVICE);
    if (sharedMemory) grant("/dev/shm", ~(MAKE_DEVICE | RESOLVE_UNIX));
    kernel.demand("landlock_restrict_self", ruleset, 0);
  } finally {
    kernel.call("close", ruleset);
  }
}

/** Landlock can only allow, so everything but the hidden paths is named: the siblings along the way to each. */
function allBut(hidden: readonly string[]): string[] {
  const split = new Set<string>();
  for (let path of hidden) {
    while (path !== "/") split.add(path = dirname(path));
  }
  return [...split]
    .filter((folder) => !hidden.some((path) => isWithin(folder, path)))
    .flatMap((folder) => tryReadDir(folder).map(({ name }) => join(folder, name)))
    .filter((path) => !split.has(path) && !hidden.includes(path));
}
