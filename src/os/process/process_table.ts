// What Linux's /proc says about other processes. Elsewhere, or without permission to read it, the table is empty.
import { tryReadDir, unlessFailing } from "../files.ts";

export type ProcessStatus = { pid: number; parent: number; group: number; session: number; zombie: boolean };

export function processIds(): number[] {
  if (Deno.build.os !== "linux") return [];
  return tryReadDir("/proc").map(({ name }) => Number(name)).filter(Number.isInteger);
}

/** Leaves out the processes that are gone. */
export function readStatuses(pids: readonly number[]): ProcessStatus[] {
  return pids.flatMap((pid) => {
    const line = unlessFailing(() => Deno.readTextFileSync(`/proc/${pid}/stat`));
    if (line === undefined) return [];
    // The name before these fields is in brackets, and may itself hold brackets and spaces.
    const fields = line.slice(line.lastIndexOf(")") + 2).split(" ");
    const [parent = 0, group = 0, session = 0] = fields.slice(1, 4).map(Number);
    // A process whose first thread has exited shows as a zombie while its other threads run on.
    return [{ pid, parent, group, session, zombie: fields[0] === "Z" && fields[17] === "1" }];
  });
}
