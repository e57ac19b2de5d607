import { ownsProcess } from "../../os/process/own_process.ts";
import { findProgram } from "../../os/process/process.ts";
import type { Confinement } from "../confinement.ts";
import { HOLDER_ARGUMENT, type HolderTask, holdNamespace, raiseLoopback } from "./namespace_holder.ts";

/** Never the operator's path, which may hold a folder that commands can write to. */
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** The program that has to run in the commands' network namespace, if one has to. */
export function holderCommand(namespace: Confinement["namespace"], proxy: HolderTask["proxy"]): string[] | undefined {
  if (namespace !== "user" && !proxy) return undefined;
  // Where it is enough, `ip` is ready in a twentieth of the time that our runtime takes.
  const ip = !proxy && findProgram("ip", SYSTEM_PATH);
  if (ip) return ["/bin/sh", "-c", '"$0" link set lo up && echo ready && read -r _', ip];
  const task = JSON.stringify({ raisesLoopback: namespace === "user", proxy } satisfies HolderTask);
  if (!Deno.build.standalone) {
    return [Deno.execPath(), "eval", "--no-config", `await (${holdNamespace})(${task}, ${raiseLoopback})`];
  }
  // Somebody else's compiled program would not understand the argument, and must not be started a second time.
  return ownsProcess() ? [Deno.execPath(), HOLDER_ARGUMENT, task] : ["/bin/false"];
}

/**
 * The program's first call. The sandbox may start the program as its helper in a network namespace: then this does
 * that work, and never returns.
 */
export async function serveSandboxIfAsked(args: readonly string[]): Promise<void> {
  if (args[0] === HOLDER_ARGUMENT) await holdNamespace(JSON.parse(args[1] ?? "{}"), raiseLoopback);
}
