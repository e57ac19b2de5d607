// What Linux's /proc says about other processes. Elsewhere, or without permission to read it, the table is empty.

export type ProcessStatus = { pid: number; parent: number; group: number; session: number; zombie: boolean };

export function processIds(): number[] {
  if (Deno.build.os !== "linux") return [];
  try {
    return Array.from(Deno.readDirSync("/proc"), ({ name }) => Number(name)).filter(Number.isInteger);
  } catch {
    return [];
  }
}

/** Leaves out the processes that are gone. */
export function readStatuses(pids: readonly number[]): ProcessStatus[] {
  return pids.flatMap((pid) => {
    try {
      const line = Deno.readTextFileSync(`/proc/${pid}/stat`);
      // The name before these fields is in brackets, and may itself hold brackets and spaces.
      const fields = line.slice(line.lastIndexOf(")") + 2).split(" ");
      const [parent = 0, group = 0, session = 0] = fields.slice(1, 4).map(Number);
      // A process whose first thread has exited shows as a zombie while its other threads run on.
      return [{ pid, parent, group, session, zombie: fields[0] === "Z" && fields[17] === "1" }];
    } catch {
      return [];
    }
  });
}
