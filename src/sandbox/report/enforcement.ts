// Reads from the plan what is really enforced, and which gaps remain.
import type { Enforcement, SandboxSettings } from "../../core/ports/permissions.ts";
import { isWithin } from "../../base/paths.ts";
import { tryLstat } from "../../os/files.ts";
import { adoptsOrphans, ownsProcess } from "../../os/process/own_process.ts";
import { processIds } from "../../os/process/process_table.ts";
import { BACKENDS } from "../backends/table.ts";
import { allowedHosts, cellPermissions, type Confinement } from "../plan/confinement.ts";

export const HOSTS_REFUSED =
  "The host list in sandbox.network needs a network namespace or a seccomp supervisor, and " +
  "this machine allows neither, so no host can be opened. `sandbox.network: true` opens them all.";

export function refusesHosts({ mode, runsCommands, network }: Confinement, settings: SandboxSettings): boolean {
  return mode !== "full-access" && runsCommands && network === "off" && allowedHosts(settings).length > 0;
}

export function describeEnforcement(
  confinement: Confinement,
  settings: SandboxSettings,
  { override, hasOperatorCommands }: { override?: string; hasOperatorCommands: boolean },
): Enforcement {
  const { mode, network, backend: { name: kernel } } = confinement;
  const { write, run } = cellPermissions(confinement);
  const flag = (name: string, grant: true | string[]) =>
    `--allow-${name}${grant === true ? "" : `=${grant.join(",")}`}`;
  const gaps = mode === "full-access" ? fullAccessGaps(confinement) : confinedGaps(confinement, hasOperatorCommands);
  if (refusesHosts(confinement, settings)) gaps.push(HOSTS_REFUSED);
  const findsDaemons = () => adoptsOrphans() || (BACKENDS[kernel].createProcessFilter && processIds().length > 0);
  if (confinement.runsCommands && !findsDaemons()) {
    gaps.push("A daemon that leaves its command's process group can outlive the run.");
  }
  if (override && mode !== "full-access") gaps.push(`AGENTAO_KERNEL_SANDBOX holds the sandbox to "${override}".`);
  return { mode, deno: ["--allow-read", flag("write", write), flag("run", run)], kernel, network, gaps };
}

function fullAccessGaps({ runsCommands, systemCalls }: Confinement): string[] {
  if (!runsCommands) return [];
  const route = !systemCalls
    ? "from this process's variables"
    : ownsProcess()
    ? "as root, from this process's memory"
    : "as root, from this process's variables and memory";
  return [`Commands are unconfined. They can read a provider key from its file, from a parent process or, ${route}.`];
}

function confinedGaps(confinement: Confinement, hasOperatorCommands: boolean): string[] {
  const { backend, runsCommands, unixSockets } = confinement;
  const gaps = [];
  if (!backend.confinesFileTools) gaps.push("File tools are held by policy and Deno's permissions, not by the kernel.");
  gaps.push(...BACKENDS[backend.name].listGaps?.(confinement, { hasOperatorCommands }) ?? []);
  for (const path of runsCommands && backend.exposesWritableFolders ? listUncovered(confinement) : []) {
    gaps.push(`Commands can read ${path}, because only a mount namespace can hide a path in a writable folder.`);
  }
  if (runsCommands && unixSockets) {
    gaps.push("sandbox.unix_sockets lets commands reach Unix sockets outside the sandbox, such as Docker's.");
  }
  return gaps;
}

function listUncovered({ hidden, writable, mounts }: Confinement): string[] {
  return mounts ? [] : hidden.filter((path) => writable.some((folder) => isWithin(path, folder)) && tryLstat(path));
}
