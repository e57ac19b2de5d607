// In somebody else's process, a Deno flag that we need may be missing. That has to be an error which names it.
import { AgentaoError } from "../core/errors.ts";
import { ownsProcess } from "../os/process/own_process.ts";
import type { Rights } from "./confinement.ts";

export function missingFlag(flag: string, remedy = ""): AgentaoError {
  const message = `The sandbox needs Deno's ${flag} flag. Start Deno with it${remedy}.`;
  return new AgentaoError({ type: "sandbox_unavailable", message });
}

/** Without it there is no kernel layer on Linux, which must not go unnoticed unless the operator has accepted that. */
export function lacksFfi({ mode, settings }: Pick<Rights, "mode" | "settings">): boolean {
  return Deno.build.os === "linux" && mode !== "full-access" && settings.required !== false &&
    Deno.permissions.querySync({ name: "ffi" }).state !== "granted";
}

/** A Worker cannot be given more than its parent has. */
export async function checkDenoFlags(rights: Rights, writable: readonly string[]): Promise<void> {
  if (ownsProcess()) return;
  const lacks = (permission: Deno.PermissionDescriptor) => Deno.permissions.querySync(permission).state !== "granted";
  const missing = [
    lacks({ name: "read" }) && "--allow-read",
    rights.mode === "full-access" && lacks({ name: "write" }) && "--allow-write",
    ...writable.map((path) => lacks({ name: "write", path }) && `--allow-write=${path}`),
    lacks({ name: "run" }) && "--allow-run",
    lacks({ name: "env" }) && "--allow-env",
    lacksFfi(rights) && "--allow-ffi",
  ].find((flag) => flag !== false);
  if (missing) throw missingFlag(missing);
  if (!await (workerOptionsEnabled ??= probeWorkerOptions())) {
    throw missingFlag("--unstable-worker-options", ', or put "unstable": ["worker-options"] in deno.json');
  }
}

let workerOptionsEnabled: Promise<boolean> | undefined;

/**
 * Without the flag, making the Worker ends the process, uncatchably. Deno has no call that lists its unstable features,
 * but it puts them on the command line of a forked Node process, so a fork that does nothing gives them away.
 */
async function probeWorkerOptions(): Promise<boolean> {
  const { fork } = await import("node:child_process");
  const attempt = fork("probe", { execPath: "/usr/bin/true", env: {} });
  await new Promise((resolve) => attempt.once("error", resolve).once("close", resolve));
  return attempt.spawnargs.includes("--unstable-worker-options");
}
