// A process that is killed with SIGKILL cannot end its commands. A small shell does: it holds the other end of a pipe,
// which the system closes however this process ends.
import { unlessFailing } from "../files.ts";
import { findSetsid } from "./setsid.ts";

export type Watchdog = {
  /** Replaces the list of process groups to kill. */
  watch(leaders: readonly number[]): void;
  /** Ends the watchdog, and nothing else. */
  dismiss(): void;
};

/** One of the watchdog's arguments, by which a list of processes shows what it is. */
export const WATCHDOG_NAME = "agentao-watchdog";

// A daemon has left its group, but shows the mark in its environment where there is a /proc. It may fork while it is
// being killed, so the search is repeated.
const SCRIPT = `
while read -r line; do groups=$line; done
for leader in $groups; do kill -s KILL -- "-$leader"; done
for round in 1 2 3 4 5; do
  found=$(grep -lszxF -e "$1" /proc/[0-9]*/environ)
  [ -n "$found" ] || exit
  for path in $found; do path=\${path#/proc/}; kill -s KILL "\${path%/environ}"; done
done`;

/** `mark` is a `NAME=value` that only the watched processes have. Undefined where there is no POSIX shell. */
export function startWatchdog(mark: string): Watchdog | undefined {
  if (Deno.build.os === "windows") return undefined;
  // In a session of its own, it survives a kill of our whole group.
  const setsid = findSetsid();
  const args = ["-c", SCRIPT, WATCHDOG_NAME, mark];
  const child = unlessFailing(() =>
    new Deno.Command(setsid ?? "/bin/sh", {
      args: setsid ? ["/bin/sh", ...args] : args,
      cwd: "/",
      clearEnv: true,
      env: { PATH: "/usr/bin:/bin" },
      detached: !setsid,
      stdin: "piped",
      stdout: "null",
      stderr: "null",
    }).spawn()
  );
  if (!child) return undefined;
  child.unref();
  const writer = child.stdin.getWriter();
  return {
    watch: (leaders) => void writer.write(new TextEncoder().encode(`${leaders.join(" ")}\n`)).catch(() => {}),
    dismiss() {
      unlessFailing(() => child.kill("SIGKILL"));
      writer.close().catch(() => {});
    },
  };
}
