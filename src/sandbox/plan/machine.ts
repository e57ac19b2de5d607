// Probes what this machine can enforce. Every run does this, so each probe has to be cheap.
import type { Environment } from "../../base/json.ts";
import { once } from "../../base/once.ts";
import { invalidInput } from "../../core/errors.ts";
import { unlessFailing } from "../../os/files.ts";
import { ownsProcess } from "../../os/process/own_process.ts";
import { findProgram, SYSTEM_PATH } from "../../os/process/process.ts";
import { openKernel, readCapabilities } from "../../os/system_calls.ts";
import type { BackendFeatures } from "../backends/backend.ts";
import { type BackendName, BACKENDS } from "../backends/table.ts";
import { EFAULT, SECCOMP_SET_MODE_FILTER } from "../linux/constants.ts";
import { probeSupervisor } from "../supervisor/probe.ts";
import type { MountAccess } from "./mounts.ts";

export type KernelSupport = {
  backend: { name: BackendName } & BackendFeatures;
  seccomp: boolean;
  /** Whether Linux system calls can be made at all. */
  systemCalls: boolean;
};

/** `thread`: the cell's thread may make a network namespace. `user`: that needs a user namespace, and so a holder. */
export type NamespaceKind = "thread" | "user";

/** Each probe runs once, on first use. */
export type Machine = {
  kernel(): KernelSupport;
  /** A thread that may mount may also make a network namespace. */
  namespace(options?: { withMounts: boolean }): Promise<NamespaceKind | undefined>;
  /** Records that setting up a network namespace failed although the probe had succeeded. */
  giveUpNamespaces(): void;
  canSupervise(): boolean;
  /** Records that starting a supervisor failed although the probe had succeeded. */
  giveUpSupervisor(): void;
  mountAccess(): MountAccess | undefined;
  /** Records that mounting failed although the probe had succeeded. That rules out a back end that needs it. */
  giveUpMounts(): void;
  /** The value of `AGENTAO_KERNEL_SANDBOX`, if it is set. */
  override?: string;
};

const CAP_NET_ADMIN_AND_SYS_ADMIN = 1 << 12 | 1 << 21;
const PR_CAP_AMBIENT = 47, PR_CAP_AMBIENT_IS_SET = 1;

export function probeMachine(environment: Environment): Machine {
  const override = environment.AGENTAO_KERNEL_SANDBOX?.trim() || undefined;
  const allowed = parseOverride(override);
  const namespaces = once(probeNamespaces);
  let support: KernelSupport | undefined;
  let hasListeners: boolean | undefined;
  const anyMountAccess = () => allowed.mounts ? namespaces().mounts : undefined;
  const kernel = () => support ??= probeKernel(allowed, anyMountAccess);
  function mountAccess() {
    const found = anyMountAccess();
    // In a user namespace root loses its rights over other users' files, which is worth it only as the last resort.
    return found?.access === "root-process" && !kernel().backend.needsMounts ? undefined : found;
  }
  function giveUp(what: "network" | "mounts" | "supervisor") {
    allowed[what] = false;
    support = undefined;
  }
  return {
    kernel,
    namespace: (options) =>
      Promise.resolve(!allowed.network ? undefined : options?.withMounts ? "thread" : namespaces().network),
    giveUpNamespaces: () => giveUp("network"),
    canSupervise: () => allowed.supervisor && (hasListeners ??= kernel().systemCalls && probeSupervisor()),
    giveUpSupervisor: () => giveUp("supervisor"),
    mountAccess,
    giveUpMounts: () => giveUp("mounts"),
    override,
  };
}

type Allowed = { backends: boolean; highestVersion: number; network: boolean; mounts: boolean; supervisor: boolean };

/** The variable switches kernel features off, so that tests can stand in for an older machine. */
function parseOverride(value: string | undefined): Allowed {
  const allowed = { backends: true, highestVersion: Infinity, network: true, mounts: true, supervisor: true };
  for (const word of value?.toLowerCase().split(/\s*,\s*/) ?? []) {
    const abi = /^abi=([1-9]\d*)$/.exec(word)?.[1];
    if (word === "no-namespaces") allowed.network = allowed.mounts = false;
    else if (word === "no-mounts") allowed.mounts = false;
    else if (word === "no-supervisor") allowed.supervisor = false;
    else if (word === "no-landlock") allowed.highestVersion = 0;
    else if (word === "unavailable") allowed.backends = false;
    else if (abi) allowed.highestVersion = Math.min(allowed.highestVersion, Number(abi));
    else {
      const remedy = 'use "unavailable", "abi=N", "no-landlock", "no-namespaces", "no-mounts" or "no-supervisor", ' +
        "or unset it";
      throw invalidInput(`AGENTAO_KERNEL_SANDBOX holds ${JSON.stringify(word)}; ${remedy}`);
    }
  }
  return allowed;
}

function tryOpenKernel() {
  const mayCall = Deno.build.os === "linux" && Deno.permissions.querySync({ name: "ffi" }).state === "granted";
  return mayCall ? unlessFailing(openKernel) : undefined;
}

function probeKernel({ backends, highestVersion }: Allowed, mountAccess: Machine["mountAccess"]): KernelSupport {
  using kernel = tryOpenKernel();
  // A kernel that has filters gets as far as reading this one, at address 0. gVisor answers no politer question.
  const seccomp = kernel?.attempt("seccomp", SECCOMP_SET_MODE_FILTER, 0, 0) === -EFAULT;
  const support = { seccomp, systemCalls: kernel !== undefined };
  for (const name of backends ? Object.keys(BACKENDS) as BackendName[] : []) {
    const features = BACKENDS[name].probe({ kernel, seccomp, highestVersion, mountAccess });
    if (features) return { ...support, backend: { name, ...features } };
  }
  return { ...support, backend: { name: "none" } };
}

/** Making a network namespace takes milliseconds, so root leaves that to the cell, which falls back if it fails. */
function probeNamespaces(): { network?: NamespaceKind; mounts?: MountAccess } {
  using kernel = tryOpenKernel();
  // With no flag the call does nothing, but a container's filter still refuses it.
  if (!kernel || kernel.call("unshare", 0) < 0) return {};
  if ((~readCapabilities(kernel) & CAP_NET_ADMIN_AND_SYS_ADMIN) === 0) {
    return { network: "thread", mounts: { access: "thread" } };
  }
  if (!mayMakeUserNamespace()) return {};

  const [user, group] = [kernel.call("geteuid") >>> 0, kernel.call("getegid") >>> 0];
  // Ambient capabilities are how any user but root keeps them when it starts a program. gVisor has none.
  const usesAmbient = user !== 0 && kernel.call("prctl", PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, 0, 0, 0) >= 0;
  const mounts: MountAccess = usesAmbient
    ? { access: "process" }
    : { access: "root-process", realIds: user === 0 ? undefined : { user, group } };
  return {
    network: usesAmbient && findProgram("nsenter", SYSTEM_PATH) ? "user" : undefined,
    // Somebody else's compiled program cannot be started as the process of a cell.
    mounts: !Deno.build.standalone || ownsProcess() ? mounts : undefined,
  };
}

/** Ubuntu lets the namespace be made, but grants nothing in it. Mapping our user shows that. */
function mayMakeUserNamespace(): boolean {
  const unshare = findProgram("unshare", SYSTEM_PATH);
  if (!unshare) return false;
  const args = ["--user", "--net", "--map-current-user", "/bin/sh", "-c", ":"];
  return unlessFailing(() => new Deno.Command(unshare, { args, cwd: "/", clearEnv: true }).outputSync().success) ===
    true;
}
