// With `keepProcesses`, what a command leaves running outlives the agent and this process.
import type { KeptProcess } from "../../core/ports/capabilities.ts";
import { unlessFailing } from "../../os/files.ts";
import { findDescendants, keepDescendants } from "../../os/process/own_process.ts";
import { findProgram, type Launch, SYSTEM_PATH } from "../../os/process/process.ts";
import { processIds, readStatuses } from "../../os/process/process_table.ts";
import { WATCHDOG_NAME } from "../../os/process/watchdog.ts";
import { SANDBOX_VARIABLE } from "../plan/command_environment.ts";

/** Takes the place of the sandbox's mark, for which the watchdog would kill a process. */
const KEPT_VARIABLE = "AGENTAO_KEPT_BY";

const RELAY_NAME = "agentao-relay";

// A process dies of SIGPIPE when it writes to a pipe that nobody reads. So each output stream goes through a relay,
// which copies it to us while we live, discards it afterwards, and ends with its last writer. The relays are orphaned,
// since a program that waits for all its children would otherwise wait for them.
const WITH_RELAYS = `
relay() { trap '' TERM; cd /; exec -c /bin/sh -c 'cat; cat >/dev/null; exit' ${RELAY_NAME} 2>/dev/null; }
exec 3> >(relay <&0 &); wait $!
exec 4> >(relay <&0 >&2 3>&- &); wait $!
exec "$@" >&3 2>&4 3>&- 4>&-`;

/** How long a command's last output may take through the relays, where a process that it left holds them open. */
export const RELAY_DRAIN_MS = 500;

/** Changes a command's launch so that whatever it leaves running can outlive this process. */
export function launchToKeep(launch: Launch): Launch {
  const bash = findProgram("bash", SYSTEM_PATH);
  if (!bash) throw new Error("Keeping processes needs bash, and this machine has none");
  keepDescendants();
  const { [SANDBOX_VARIABLE]: sandboxId = "", ...env } = launch.env;
  const argv = [bash, "-c", WITH_RELAYS, "agentao", ...launch.argv];
  return { ...launch, argv, env: { ...env, [KEPT_VARIABLE]: sandboxId } };
}

/**
 * The top process of each tree that a closed sandbox has left. A daemon may overwrite its environment, as nginx does,
 * and is then found only where this process adopts orphans.
 */
export function findKeptProcesses(sandboxId: string): KeptProcess[] {
  const isMarked = (pid: number) => readList(pid, "environ").includes(`${KEPT_VARIABLE}=${sandboxId}`);
  const pids = new Set([...findDescendants(), ...processIds().filter(isMarked)]);
  return readStatuses([...pids])
    .filter(({ parent, zombie }) => !zombie && !pids.has(parent))
    .map(({ pid }) => ({ pid, argv: readList(pid, "cmdline") }))
    .filter(({ argv }) => argv.length > 0 && !argv.includes(RELAY_NAME) && !argv.includes(WATCHDOG_NAME))
    .map(({ pid, argv }) => ({ pid, command: argv.join(" ").trim() }))
    .sort((a, b) => a.pid - b.pid);
}

function readList(pid: number, file: "environ" | "cmdline"): string[] {
  return unlessFailing(() => Deno.readTextFileSync(`/proc/${pid}/${file}`))?.split("\0").filter(Boolean) ?? [];
}
