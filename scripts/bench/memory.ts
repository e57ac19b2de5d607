/** The kernel's flag for a process that has not yet called `exec`, and so still shares the pages of its parent. */
const FORKED_WITHOUT_EXEC = 0x40;

/**
 * The resident memory of all descendants of a process, now. Processes of one program share the pages of its files, so
 * those count once.
 */
export function residentMbBelow(ancestor: number): number {
  let privateKb = 0;
  const filesKb = new Map<string, number>();
  for (const pid of descendantsOf(ancestor)) {
    unlessGone(() => {
      const stat = Deno.readTextFileSync(`/proc/${pid}/stat`);
      const flags = Number(stat.slice(stat.lastIndexOf(")")).split(" ")[7]);
      if (flags & FORKED_WITHOUT_EXEC) return;
      const program = Deno.readLinkSync(`/proc/${pid}/exe`);
      const status = Deno.readTextFileSync(`/proc/${pid}/status`);
      const kilobytes = (field: string) => Number(status.match(new RegExp(`^${field}:\\s*(\\d+)`, "m"))?.[1] ?? 0);
      privateKb += kilobytes("RssAnon") + kilobytes("RssShmem");
      filesKb.set(program, Math.max(filesKb.get(program) ?? 0, kilobytes("RssFile")));
    });
  }
  return filesKb.values().reduce((sum, kilobytes) => sum + kilobytes, privateKb) / 1024;
}

function descendantsOf(pid: number): number[] {
  const threads = unlessGone(() => [...Deno.readDirSync(`/proc/${pid}/task`)]) ?? [];
  return threads
    .flatMap(({ name }) =>
      unlessGone(() => Deno.readTextFileSync(`/proc/${pid}/task/${name}/children`).match(/\d+/g)) ?? []
    )
    .flatMap((child) => [Number(child), ...descendantsOf(Number(child))]);
}

/** A process may end at any moment, and its files in /proc then fail in several ways. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
