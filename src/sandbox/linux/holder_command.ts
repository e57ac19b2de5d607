// The host's part in starting a holder: the process that keeps the commands' network namespace alive, and forwards
// their connections to the proxy.
import { cellWorkerUrl } from "../../libs/assets.ts";
import { ownsProcess } from "../../os/process/own_process.ts";
import { findProgram, SYSTEM_PATH } from "../../os/process/process.ts";
import { openKernel } from "../../os/system_calls.ts";
import type { Confinement } from "../plan/confinement.ts";
import { CELL_ARGUMENT, exchangeMessages, relayCell } from "./cell_relay.ts";
import { HOLDER_ARGUMENT, type HolderTask, holdNamespace, raiseLoopback } from "./namespace_holder.ts";

const O_WRONLY = 1;

/** The holder's command line, or undefined if no holder is needed. */
export function holderCommand(
  namespace: Confinement["namespace"],
  forwards: HolderTask["forwards"],
): string[] | undefined {
  if (namespace !== "user" && forwards.length === 0) return undefined;
  // Without a proxy, `ip` can do the job, and it starts twenty times faster than our runtime.
  const ip = forwards.length === 0 && findProgram("ip", SYSTEM_PATH);
  if (ip) return ["/bin/sh", "-c", '"$0" link set lo up && echo ready && read -r _', ip];
  const task = JSON.stringify({ raisesLoopback: namespace === "user", forwards } satisfies HolderTask);
  if (!Deno.build.standalone) {
    return [Deno.execPath(), "eval", "--no-config", `await (${holdNamespace})(${task}, ${raiseLoopback})`];
  }
  // Somebody else's compiled program would not understand the argument, and must not be started a second time.
  return ownsProcess() ? [Deno.execPath(), HOLDER_ARGUMENT, task] : ["/bin/false"];
}

/** The program calls this first. If it was started as a holder or for a cell, this does that work and never returns. */
export async function serveSandboxIfAsked(args: readonly string[]): Promise<void> {
  if (args[0] === HOLDER_ARGUMENT) await holdNamespace(JSON.parse(args[1] ?? "{}"), raiseLoopback);
  if (args[0] === CELL_ARGUMENT) await relayCell(cellWorkerUrl.href, JSON.parse(args[1] ?? "{}"), exchangeMessages);
}

/** Maps our user and group ids to themselves in the holder's new user namespace. */
export function mapOwnIds(pid: number): void {
  using kernel = openKernel();
  // Deno's own calls for these would need two more permission flags from a program that embeds us.
  const [user, group] = [kernel.call("geteuid") >>> 0, kernel.call("getegid") >>> 0];
  const files = { setgroups: "deny", gid_map: `${group} ${group} 1`, uid_map: `${user} ${user} 1` };
  for (const [name, text] of Object.entries(files)) {
    const written = kernel.withOpen(
      `/proc/${pid}/${name}`,
      O_WRONLY,
      (file) => kernel.call("write", file, text, text.length),
    );
    if (written !== text.length) throw new Error(`the kernel refused to write ${name}`);
  }
}
