import { within } from "../../base/time.ts";
import type { ToolContext } from "../../core/tool.ts";
import { ripgrepEngine } from "./ripgrep.ts";
import type { Engine, Scope } from "./scope.ts";

const TIME_LIMIT_MS = 60_000;

/** Runs a search under a time limit, with ripgrep if the file system has it. Gives the notes to add to the result. */
export function withEngine(
  { files, signal }: ToolContext,
  scope: Scope,
  search: (engine: Engine) => Promise<string[]>,
) {
  const message = `The search took over ${TIME_LIMIT_MS / 1000} s. Name a narrower directory.`;
  return within({ ms: TIME_LIMIT_MS, message, signal }, async (signal) => {
    const walk = async () => search((await import("./portable.ts")).portableEngine(files, signal));
    const unreadable = !files.ripgrep ? await walk() : await search(ripgrepEngine(files.ripgrep.bind(files), signal))
      // ripgrep cannot start, as when the temp folder is mounted noexec. It has given no output, so nothing counts
      // twice.
      .catch((error) => error?.name === "NotSupported" ? walk() : Promise.reject(error));
    return unreadable.some(scope.mayRead) ? ["[Some files or folders could not be read.]"] : [];
  });
}

/** Keeps the first `limit` items in the order of their paths, in bounded memory however many are added. */
export function firstByPath<Item extends { path: string }>(limit: number) {
  let items: Item[] = [];
  let cutoff: string | undefined;
  const sorted = () => items = items.sort((a, b) => a.path < b.path ? -1 : 1).slice(0, limit);
  return {
    sorted,
    wants: (path: string) => cutoff === undefined || path < cutoff,
    add(item: Item): void {
      if (items.push(item) >= 2 * limit) cutoff = sorted().at(-1)!.path;
    },
  };
}
