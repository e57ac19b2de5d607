// Probes what this machine can enforce. Every run does this, so each probe has to be cheap.
import type { Environment } from "../../base/json.ts";
import { once } from "../../base/once.ts";
import { invalidInput } from "../../core/errors.ts";
import { unlessFailing } from "../../os/files.ts";
import { findProgram, runProcess } from "../../os/process/process.ts";
import { openKernel, readCapabilities } from "../../os/system_calls.ts";
import type { BackendFeatures } from "../backends/backend.ts";
import { type BackendName, BACKENDS } from "../backends/table.ts";
import { SYSTEM_PATH } from "../linux/holder_command.ts";
import { probeSupervisor } from "../supervisor/probe.ts";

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
  namespace(): Promise<NamespaceKind | undefined>;
  /** Records that setting up a namespace failed although the probe had succeeded. */
  giveUpNamespaces(): void;
  canSupervise(): boolean;
  /** Records that starting a supervisor failed although the probe had succeeded. */
  giveUpSupervisor(): void;
  /** The value of `AGENTAO_KERNEL_SANDBOX`, if it is set. */
  override?: string;
};

const CAP_NET_ADMIN_AND_SYS_ADMIN = 1 << 12 | 1 << 21;
const SECCOMP_GET_ACTION_AVAIL = 2;
const SECCOMP_RET_ERRNO = 0x00050000;

export function probeMachine(environment: Environment): Machine {
  const override = environment.AGENTAO_KERNEL_SANDBOX?.trim() || undefined;
  const { highestVersion, namespaces, supervisor } = parseOverride(override);
  let namespace: Promise<NamespaceKind | undefined> | undefined;
  let canSupervise = supervisor ? undefined : false;
  const kernel = once(() => probeKernel(highestVersion));
  return {
    kernel,
    namespace: () => namespace ??= namespaces && kernel().systemCalls ? probeNamespace() : Promise.resolve(undefined),
    giveUpNamespaces: () => void (namespace = Promise.resolve(undefined)),
    canSupervise: () => canSupervise ??= kernel().systemCalls && probeSupervisor(),
    giveUpSupervisor: () => void (canSupervise = false),
    override,
  };
}

/** The variable switches kernel features off, so that tests can stand in for an older machine. */
function parseOverride(value: string | undefined) {
  const allowed = { highestVersion: Infinity, namespaces: true, supervisor: true };
  for (const word of value?.toLowerCase().split(/\s*,\s*/) ?? []) {
    const abi = /^abi=([1-9]\d*)$/.exec(word)?.[1];
    if (word === "no-namespaces") allowed.namespaces = false;
    else if (word === "no-supervisor") allowed.supervisor = false;
    else if (word === "unavailable") allowed.highestVersion = 0;
    else if (abi) allowed.highestVersion = Math.min(allowed.highestVersion, Number(abi));
    else {
      const remedy = 'use "unavailable", "abi=N", "no-namespaces" or "no-supervisor", or unset it';
      throw invalidInput(`AGENTAO_KERNEL_SANDBOX holds ${JSON.stringify(word)}; ${remedy}`);
    }
  }
  return allowed;
}

/** A `highestVersion` of 0 rules out every back end. */
function probeKernel(highestVersion: number): KernelSupport {
  const mayCall = Deno.build.os === "linux" && Deno.permissions.querySync({ name: "ffi" }).state === "granted";
  using kernel = mayCall ? unlessFailing(openKernel) : undefined;
  const seccomp = kernel?.call("seccomp", SECCOMP_GET_ACTION_AVAIL, 0, Uint32Array.of(SECCOMP_RET_ERRNO)) === 0;
  const support = { seccomp, systemCalls: kernel !== undefined };
  for (const name of highestVersion > 0 ? Object.keys(BACKENDS) as BackendName[] : []) {
    const features = BACKENDS[name].probe({ kernel, seccomp, highestVersion });
    if (features) return { ...support, backend: { name, ...features } };
  }
  return { ...support, backend: { name: "none" } };
}

/** Making a network namespace takes milliseconds, so root leaves that to the cell, which falls back if it fails. */
async function probeNamespace(): Promise<NamespaceKind | undefined> {
  using kernel = openKernel();
  // With no flag the call does nothing, but a container's filter still refuses it.
  if (kernel.call("unshare", 0) < 0) return undefined;
  if ((~readCapabilities(kernel) & CAP_NET_ADMIN_AND_SYS_ADMIN) === 0) return "thread";
  // In a user namespace, root would lose its rights over other users' files.
  if (kernel.call("geteuid") === 0) return undefined;
  const [unshare, nsenter, setsid] = ["unshare", "nsenter", "setsid"].map((name) => findProgram(name, SYSTEM_PATH));
  if (!unshare || !nsenter) return undefined;
  // Ubuntu lets the namespace be made, but grants nothing in it. Mapping our user shows that.
  const argv = [unshare, "--user", "--net", "--keep-caps", "--map-current-user", "/bin/sh", "-c", ":"];
  const trial = await runProcess({ argv, setsid, cwd: "/", env: {}, timeoutMs: 5_000 }).catch(() => undefined);
  return trial?.exitCode === 0 ? "user" : undefined;
}
