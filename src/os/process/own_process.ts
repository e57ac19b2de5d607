// Changes to the whole process, which only our own program makes. Embedded as a library, we make none of them.
import { isSecretVariable } from "../../policy/secrets/values.ts";
import { cString, type Kernel, LIBC, openKernel, PR_SET_DUMPABLE } from "../system_calls.ts";
import { endAll } from "./process_group.ts";
import { processIds, type ProcessStatus, readStatuses } from "./process_table.ts";

const PR_SET_CHILD_SUBREAPER = 36;
const P_ALL = 0, WNOHANG = 1, WEXITED = 4, WNOWAIT = 0x1000000;
const REAP_INTERVAL_MS = 100;

/** The argument with which the program starts itself for a run in an overlay. */
export const RUN_IN_OVERLAY_ARGUMENT = "--run-in-overlay";

// This state is global because it describes the process, not an agent.
let owned = false;
let keepsDescendants = false;
let subreaper: { kernel: Kernel; inherited: ReadonlySet<number> } | undefined;

export function ownsProcess(): boolean {
  return owned;
}

/** Whether orphans come to this process, so that `endAllDescendants` finds them. */
export function adoptsOrphans(): boolean {
  return subreaper !== undefined;
}

/** Hides our memory and secret variables from other processes, and makes this process a subreaper for orphans. */
export function takeOverProcess(): void {
  owned = true;
  if (Deno.build.os !== "linux") return;
  const kernel = openKernel();
  kernel.call("prctl", PR_SET_DUMPABLE, 0);
  moveSecretsOutOfProc();
  if (kernel.call("prctl", PR_SET_CHILD_SUBREAPER, 1) < 0) return;
  // After `server & exec agentao`, or with `> >(tee log)`, we have children that are not ours to end.
  const inherited = hasChildren(kernel) ? findChildren(Deno.pid, readStatuses(processIds())) : [];
  subreaper = { kernel, inherited: new Set(inherited.map(({ pid }) => pid)) };
  Deno.unrefTimer(setInterval(orphanReaper(kernel), REAP_INTERVAL_MS));
}

/** Makes `endAllDescendants` do nothing. Once orphaned, a daemon that is to stay cannot be told from any other. */
export function keepDescendants(): void {
  keepsDescendants = true;
}

/** Ends whatever we started that still runs, daemons included. */
export async function endAllDescendants(): Promise<void> {
  if (!keepsDescendants) await endAll(findDescendants);
}

/** Whatever we started that still runs. It is empty unless this process adopts orphans. */
export function findDescendants(): number[] {
  if (!subreaper || !hasChildren(subreaper.kernel)) return [];
  const { inherited } = subreaper;
  const table = readStatuses(processIds());
  // All that we start gets a session of its own, and no process can return to ours.
  const ownSession = table.find(({ pid }) => pid === Deno.pid)?.session;
  const found = new Set(
    findChildren(Deno.pid, table).filter((it) => it.session !== ownSession && !inherited.has(it.pid)),
  );
  for (const { pid } of found) findChildren(pid, table).forEach((child) => found.add(child));
  return [...found].filter(({ zombie }) => !zombie).map(({ pid }) => pid);
}

function findChildren(pid: number, table: readonly ProcessStatus[]): ProcessStatus[] {
  return table.filter(({ parent }) => parent === pid);
}

function hasChildren(kernel: Kernel): boolean {
  return kernel.call("waitid", P_ALL, 0, new Int32Array(32), WEXITED | WNOHANG | WNOWAIT, 0) === 0;
}

/**
 * Returns a function that reaps orphaned zombies. Deno must reap its own children, and does so at once unless their
 * thread is busy. So a zombie is reaped only after 2 rounds, or after 30 if it leads a session, as Deno's children do.
 */
function orphanReaper(kernel: Kernel): () => void {
  let rounds = new Map<number, number>();
  return () => {
    const info = new Int32Array(32);
    kernel.call("waitid", P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT, 0);
    const zombies = info[0] === 0
      ? []
      : findChildren(Deno.pid, readStatuses(processIds())).filter(({ zombie }) => zombie);
    rounds = new Map(zombies.map(({ pid }) => [pid, (rounds.get(pid) ?? 0) + 1]));
    for (const { pid, session } of zombies) {
      if ((rounds.get(pid) ?? 0) > (pid === session ? 30 : 2)) kernel.call("wait4", pid, 0, WNOHANG, 0);
    }
  };
}

/** /proc shows the initial environment. Setting a variable again copies it, so we can wipe the original. */
function moveSecretsOutOfProc(): void {
  const libc = Deno.dlopen(LIBC, { getenv: { parameters: ["buffer"], result: "pointer" } });
  for (const [name, value] of Object.entries(Deno.env.toObject())) {
    const original = value && isSecretVariable(name, value) && libc.symbols.getenv(cString(name));
    if (!original) continue;
    Deno.env.set(name, value);
    if (Deno.UnsafePointer.equals(original, libc.symbols.getenv(cString(name)))) continue;
    new Uint8Array(Deno.UnsafePointerView.getArrayBuffer(original, cString(value).length - 1)).fill(0);
  }
  libc.close();
}
