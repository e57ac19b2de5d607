import { basename, dirname, join, relative } from "node:path";
import { parentsOf } from "../base/paths.ts";
import { clip } from "../base/text.ts";
import type { DirectoryEntry } from "../core/ports/capabilities.ts";
import { type InstructionSource, readInstructions } from "../extensions/instructions/reader.ts";
import type { Agentao } from "../host/agentao.ts";
import type { History } from "./history.ts";

/**
 * The project's instructions as the base has them, for the top folder and those of the changed files. The branch's own
 * would let it instruct its reviewer.
 */
export async function baseInstructions(
  agent: Agentao,
  history: History,
  { base, changedPaths }: { base: string; changedPaths: readonly string[] },
): Promise<string> {
  const top = agent.workingDirectory;
  const source: InstructionSource = {
    boundary: top,
    files: await filesOfCommit(history, base, top),
    mayRead: (path) => agent.mayRead(path),
    warn: (message) => agent.warn(message),
  };
  const sections = new Map<string, string>();
  for (const folder of new Set(["", ...changedPaths.flatMap(parentsOf)])) {
    for (const { path, text } of await readInstructions(join(top, folder), source)) {
      if (text) sections.set(path, `Instructions from ${relative(top, path)}:\n${text}`);
    }
  }
  const text = [...sections.values()].join("\n\n");
  // At four characters a token, this is about a quarter of the window.
  const maxChars = agent.context.maxTokens;
  if (text.length > maxChars) agent.warn(`The instructions are too long; their first ${maxChars} characters are used`);
  return clip(text, maxChars);
}

/** A commit's files, as if it were checked out at `top`. */
async function filesOfCommit(history: History, commit: string, top: string): Promise<InstructionSource["files"]> {
  const entries = new Map<string, DirectoryEntry>();
  for (const file of await history.paths(commit)) {
    for (const path of [...parentsOf(file), file]) {
      const kind = path === file ? "file" : "directory";
      entries.set(join(top, path), { name: basename(path), kind, size: 0, modifiedMs: 0 });
    }
  }
  const byFolder = Map.groupBy(entries, ([path]) => dirname(path));
  return {
    realPath: (path) => Promise.resolve(path),
    stat: (path) => Promise.resolve(entries.get(path)),
    listDir: (folder) => Promise.resolve((byFolder.get(folder) ?? []).map(([, entry]) => entry)),
    readBytes: (path) => history.readFile(commit, relative(top, path).replaceAll("\\", "/")),
  };
}
