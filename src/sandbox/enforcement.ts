import { isWithin } from "../base/paths.ts";
import type { Enforcement, SandboxSettings } from "../core/ports/permissions.ts";
import { tryLstat } from "../os/files.ts";
import { adoptsOrphans, ownsProcess } from "../os/process/own_process.ts";
import { processIds } from "../os/process/process_table.ts";
import { cellPermissions, type Confinement, hostsOf } from "./confinement.ts";
import { ABI } from "./linux/landlock.ts";

export const HOSTS_REFUSED = "The host list in sandbox.network needs a network namespace, which cannot be made here, " +
  "so no host was opened. `sandbox.network: true` opens them all.";

export function refusesHosts({ mode, runsCommands, network }: Confinement, settings: SandboxSettings): boolean {
  return mode !== "full-access" && runsCommands && network === "off" && hostsOf(settings).length > 0;
}

export function enforcementOf(
  confinement: Confinement,
  settings: SandboxSettings,
  { heldTo, hasDerived }: { heldTo?: string; hasDerived?: boolean },
): Enforcement {
  const { mode, network, landlockAbi, seatbelt } = confinement;
  const kernel = mode === "full-access" ? "none" : landlockAbi > 0 ? "landlock" : seatbelt ? "seatbelt" : "none";
  const { write, run } = cellPermissions(confinement);
  const flag = (name: string, grant: true | string[]) =>
    `--allow-${name}${grant === true ? "" : `=${grant.join(",")}`}`;
  const gaps = mode === "full-access" ? fullAccessGaps(confinement) : confinedGaps(confinement, kernel);
  const attributesOpen = confinement.runsCommands && !confinement.keepsAttributes;
  if (kernel === "landlock" && (attributesOpen || hasDerived)) {
    gaps.push(
      `${attributesOpen ? "Commands" : "Setup and verify commands"} can change the mode, owner and times of any file ` +
        "where this user may, because Landlock does not cover those.",
    );
  }
  if (refusesHosts(confinement, settings)) gaps.push(HOSTS_REFUSED);
  if (confinement.runsCommands && !adoptsOrphans() && !(kernel === "landlock" && processIds().length > 0)) {
    gaps.push("A daemon that leaves its command's process group can outlive the run.");
  }
  if (heldTo && mode !== "full-access") gaps.push(`AGENTAO_KERNEL_SANDBOX holds the sandbox to "${heldTo}".`);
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

function confinedGaps(confinement: Confinement, kernel: Enforcement["kernel"]): string[] {
  const { runsCommands, landlockAbi, unixSockets, seccomp, hidden, writable } = confinement;
  const gaps = [];
  if (kernel !== "landlock") gaps.push("File tools are held by policy and Deno's permissions, not by the kernel.");
  if (!runsCommands) return gaps;
  if (kernel === "none") {
    gaps.push(
      "No kernel sandbox: commands can read and write all that this user can, credential stores and key files included, " +
        `and send signals to other processes${seccomp ? "" : ", and open any socket"}.`,
    );
  }
  if (kernel === "landlock") {
    if (landlockAbi < ABI.scopes) {
      gaps.push(`Landlock ABI ${landlockAbi} cannot stop signals to this user's other processes, Agentao included.`);
    }
    for (const path of hidden.filter((path) => writable.some((folder) => isWithin(path, folder)) && tryLstat(path))) {
      gaps.push(`Commands can read ${path}, because Landlock can hide nothing in a writable folder.`);
    }
  }
  if (unixSockets) {
    gaps.push("sandbox.unix_sockets lets commands reach Unix sockets outside the sandbox, such as Docker's.");
  }
  return gaps;
}
