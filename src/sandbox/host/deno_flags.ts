// A program that embeds us may lack a Deno flag that the sandbox needs. The error then has to name that flag.
import { AgentaoError } from "../../core/errors.ts";
import { ownsProcess } from "../../os/process/own_process.ts";
import type { ConfinementRequest } from "../plan/confinement.ts";

export function missingFlag(flag: string, remedy = ""): AgentaoError {
  const message = `The sandbox needs Deno's ${flag} flag. Start Deno with it${remedy}.`;
  return new AgentaoError({ type: "sandbox_unavailable", message });
}

/** On Linux the kernel sandbox needs FFI. Lacking it is an error, unless the operator accepts running unconfined. */
export function lacksFfi({ mode, settings }: Pick<ConfinementRequest, "mode" | "settings">): boolean {
  return Deno.build.os === "linux" && mode !== "full-access" && settings.required !== false &&
    Deno.permissions.querySync({ name: "ffi" }).state !== "granted";
}

/** Checks that this process has every permission that the cell needs, since a Worker cannot exceed its parent. */
export async function checkDenoFlags(request: ConfinementRequest, writable: readonly string[]): Promise<void> {
  if (ownsProcess()) return;
  const lacks = (permission: Deno.PermissionDescriptor) => Deno.permissions.querySync(permission).state !== "granted";
  const missing = [
    lacks({ name: "read" }) && "--allow-read",
    request.mode === "full-access" && lacks({ name: "write" }) && "--allow-write",
    ...writable.map((path) => lacks({ name: "write", path }) && `--allow-write=${path}`),
    lacks({ name: "run" }) && "--allow-run",
    lacks({ name: "env" }) && "--allow-env",
    lacksFfi(request) && "--allow-ffi",
  ].find((flag) => flag !== false);
  if (missing) throw missingFlag(missing);
  if (!await (workerOptionsEnabled ??= probeWorkerOptions())) {
    throw missingFlag("--unstable-worker-options", ', or put "unstable": ["worker-options"] in deno.json');
  }
}

let workerOptionsEnabled: Promise<boolean> | undefined;

/**
 * Without the flag, making the Worker ends the process, uncatchably. Deno has no call that lists its unstable features,
 * but it puts them on the command line of a forked Node process, so we read them from a fork of `true`.
 */
export async function probeWorkerOptions(): Promise<boolean> {
  const { fork } = await import("node:child_process");
  const attempt = fork("probe", { execPath: "/usr/bin/true", env: {} });
  // "close" would also wait for the message channel, which is never used.
  await new Promise((resolve) => attempt.once("error", resolve).once("exit", resolve));
  return attempt.spawnargs.includes("--unstable-worker-options");
}
