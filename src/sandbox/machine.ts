// What this machine can enforce, as the kernel answers when asked. Every run pays for the asking.
import type { Environment } from "../base/json.ts";
import { invalidInput } from "../core/errors.ts";
import { unlessFailing } from "../os/files.ts";
import { borrowKernel } from "../os/process/own_process.ts";
import { findProgram, runProcess } from "../os/process/process.ts";
import { capabilitiesOf } from "../os/system_calls.ts";
import { SYSTEM_PATH } from "./linux/holder_command.ts";
import { probeLandlock } from "./linux/landlock.ts";
import { SANDBOX_EXEC } from "./seatbelt.ts";

export type KernelSupport = {
  /** 0 without Landlock. */
  landlockAbi: number;
  seccomp: boolean;
  seatbelt: boolean;
  /** Whether Linux system calls can be made at all. */
  systemCalls: boolean;
};

/** `thread`: the cell's thread may make a network namespace. `user`: it takes a user namespace, held by a process. */
export type NamespaceKind = "thread" | "user";

/** Each answer is found once, when it is first asked for. */
export type Machine = {
  kernel(): KernelSupport;
  namespace(): Promise<NamespaceKind | undefined>;
  /** For when a namespace that the probe promised could not be set up after all. */
  giveUpNamespaces(): void;
  /** The value of `AGENTAO_KERNEL_SANDBOX`, if it is set. */
  heldTo?: string;
};

const CAP_NET_ADMIN_AND_SYS_ADMIN = 1 << 12 | 1 << 21;
const SECCOMP_GET_ACTION_AVAIL = 2;
const SECCOMP_RET_ERRNO = 0x00050000;

export function probeMachine(environment: Environment): Machine {
  const heldTo = environment.AGENTAO_KERNEL_SANDBOX?.trim() || undefined;
  const { highestAbi, namespaces } = parseHold(heldTo);
  let support: KernelSupport | undefined;
  let namespace: Promise<NamespaceKind | undefined> | undefined;
  const kernel = () => support ??= probeKernel(highestAbi);
  return {
    kernel,
    namespace: () => namespace ??= namespaces && kernel().systemCalls ? probeNamespace() : Promise.resolve(undefined),
    giveUpNamespaces: () => void (namespace = Promise.resolve(undefined)),
    heldTo,
  };
}

/** The variable makes a machine act as a lesser one, for tests. */
function parseHold(value: string | undefined) {
  const hold = { highestAbi: Infinity, namespaces: true };
  for (const word of value?.toLowerCase().split(/\s*,\s*/) ?? []) {
    if (word === "no-namespaces") hold.namespaces = false;
    else if (word === "unavailable") hold.highestAbi = 0;
    else if (/^abi=[1-9]\d*$/.test(word)) hold.highestAbi = Math.min(hold.highestAbi, Number(word.slice(4)));
    else {
      throw invalidInput(
        `AGENTAO_KERNEL_SANDBOX holds ${
          JSON.stringify(word)
        }; use "unavailable", "abi=N" or "no-namespaces", or unset it`,
      );
    }
  }
  return hold;
}

function probeKernel(highestAbi: number): KernelSupport {
  const none = { landlockAbi: 0, seccomp: false, seatbelt: false, systemCalls: false };
  if (Deno.build.os === "darwin" && highestAbi > 0) {
    // A profile cannot be applied inside another one, so being installed is not enough.
    const trial = new Deno.Command(SANDBOX_EXEC, {
      args: ["-p", "(version 1)(allow default)", "/usr/bin/true"],
      clearEnv: true,
    });
    return { ...none, seatbelt: unlessFailing(() => trial.outputSync().success) ?? false };
  }
  if (Deno.build.os !== "linux" || Deno.permissions.querySync({ name: "ffi" }).state !== "granted") return none;
  using kernel = unlessFailing(borrowKernel);
  if (!kernel) return none;
  const seccomp = kernel.call("seccomp", SECCOMP_GET_ACTION_AVAIL, 0, Uint32Array.of(SECCOMP_RET_ERRNO)) === 0;
  // Landlock alone would leave the network open, which is not the sandbox that the modes promise.
  return {
    ...none,
    systemCalls: true,
    seccomp,
    landlockAbi: seccomp ? Math.min(probeLandlock(kernel), highestAbi) : 0,
  };
}

/** Making a network namespace takes milliseconds, so root leaves that to the cell, which falls back if it fails. */
async function probeNamespace(): Promise<NamespaceKind | undefined> {
  using kernel = borrowKernel();
  // With no flag the call does nothing, but a container's filter still refuses it.
  if (kernel.call("unshare", 0) < 0) return undefined;
  if ((~capabilitiesOf(kernel) & CAP_NET_ADMIN_AND_SYS_ADMIN) === 0) return "thread";
  // In a user namespace, root would lose its rights over other users' files.
  if (kernel.call("geteuid") === 0) return undefined;
  const [unshare, nsenter, setsid] = ["unshare", "nsenter", "setsid"].map((name) => findProgram(name, SYSTEM_PATH));
  if (!unshare || !nsenter) return undefined;
  // Ubuntu lets the namespace be made, but grants nothing in it. Mapping our user shows that.
  const argv = [unshare, "--user", "--net", "--keep-caps", "--map-current-user", "/bin/sh", "-c", ":"];
  const trial = await runProcess({ argv, setsid, cwd: "/", env: {}, timeoutMs: 5_000 }).catch(() => undefined);
  return trial?.exitCode === 0 ? "user" : undefined;
}
