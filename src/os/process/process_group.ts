import { delay } from "../../base/time.ts";
import { processIds, readStatuses } from "./process_table.ts";

/** How long a process has between TERM and KILL. */
export const GRACE_MS = 1_000;

/** Signals a process, or with a negative id a group, and says whether there was one. Signal 0 only tests that. */
export function sendSignal(target: number, signal: Deno.Signal | 0): boolean {
  // 0 is our own group, 1 is init and -1 is every process that we may signal.
  if (!(Math.abs(target) > 1)) return false;
  try {
    Deno.kill(target, signal);
    return true;
  } catch {
    return false;
  }
}

/** Sends TERM to whatever `find` returns, and KILL after the grace period, until `find` returns nothing. */
export async function endAll(find: () => number[] | Promise<number[]>, graceMs = GRACE_MS): Promise<void> {
  const started = performance.now();
  const asked = new Set<number>();
  for (let pauseMs = 1, targets = await find(); targets.length > 0; targets = await find()) {
    const overdueMs = performance.now() - started - graceMs;
    for (const target of targets) {
      if (overdueMs >= 0) sendSignal(target, "SIGKILL");
      else if (!asked.has(target)) sendSignal(target, "SIGTERM");
      asked.add(target);
    }
    // What outlasts KILL is a zombie that its parent has not collected, or is stuck in the kernel.
    if (overdueMs > 200) return;
    await delay(pauseMs);
    pauseMs = Math.min(2 * pauseMs, 20);
  }
}

/** Whether anything still runs in the group. Zombies accept signals, and a container's init may never reap them. */
function groupIsAlive(leader: number): boolean {
  if (!sendSignal(-leader, 0)) return false;
  const members = readStatuses(processIds()).filter(({ group }) => group === leader);
  return members.length === 0 || members.some(({ zombie }) => !zombie);
}

/** Ends the group that `leader` started. On Windows, that is its process tree. */
export async function endGroup(leader: number, graceMs = GRACE_MS): Promise<void> {
  if (Deno.build.os !== "windows") return await endAll(() => groupIsAlive(leader) ? [-leader] : [], graceMs);
  const args = ["/PID", `${leader}`, "/T", "/F"];
  // By its full path, since Windows would look in the working directory first.
  await new Deno.Command("C:\\Windows\\System32\\taskkill.exe", { args, stdout: "null", stderr: "null" }).spawn()
    .status;
}

const PRUNE_INTERVAL_MS = 500;

/** The groups that commands started. An id is dropped soon after its group is gone, before it can be reused. */
export class ProcessGroups {
  /** When each leader was started. */
  readonly #leaders = new Map<number, number>();
  #timer?: ReturnType<typeof setInterval>;

  constructor(readonly onChange: (leaders: number[]) => void) {}

  add(leader: number): void {
    this.#leaders.set(leader, performance.now());
    this.onChange([...this.#leaders.keys()]);
    if (this.#timer === undefined) Deno.unrefTimer(this.#timer = setInterval(() => this.#prune(), PRUNE_INTERVAL_MS));
  }

  /** Stops tracking a group that is to stay. */
  release(leader: number): void {
    this.#leaders.delete(leader);
    this.onChange([...this.#leaders.keys()]);
  }

  alive(): number[] {
    this.#prune();
    return [...this.#leaders.keys()].filter((leader) => Deno.build.os === "windows" || groupIsAlive(leader));
  }

  forget(): void {
    clearInterval(this.#timer);
    this.#leaders.clear();
  }

  #prune(): void {
    const { size } = this.#leaders;
    for (const [leader, started] of this.#leaders) {
      if (sendSignal(Deno.build.os === "windows" ? leader : -leader, 0)) continue;
      const hasYetToMakeItsGroup = performance.now() - started < PRUNE_INTERVAL_MS && sendSignal(leader, 0);
      if (!hasYetToMakeItsGroup) this.#leaders.delete(leader);
    }
    if (this.#leaders.size < size) this.onChange([...this.#leaders.keys()]);
  }
}
