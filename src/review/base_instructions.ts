import { basename, join, relative } from "node:path";
import { parentsOf, relativePath } from "../base/paths.ts";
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
  const files = new Set(await history.paths(commit));
  // The top folder is "". Git's paths are split as text, since normalizing each would take most of a review's time.
  const namesIn = new Map<string, string[]>([["", []]]);
  function add(path: string): void {
    const slash = path.lastIndexOf("/");
    const folder = path.slice(0, Math.max(slash, 0));
    if (!namesIn.has(folder)) {
      namesIn.set(folder, []);
      add(folder);
    }
    namesIn.get(folder)!.push(path.slice(slash + 1));
  }
  files.forEach(add);

  const inCommit = (path: string) => relativePath(top, path);
  const entryOf = (path: string, name: string): DirectoryEntry => (
    { name, kind: files.has(path) ? "file" : "directory", size: 0, modifiedMs: 0 }
  );
  return {
    realPath: (path) => Promise.resolve(path),
    stat(path) {
      const own = inCommit(path);
      return Promise.resolve(files.has(own) || namesIn.has(own) ? entryOf(own, basename(path)) : undefined);
    },
    listDir(folder) {
      const own = inCommit(folder);
      return Promise.resolve((namesIn.get(own) ?? []).map((name) => entryOf(own ? `${own}/${name}` : name, name)));
    },
    readBytes: (path) => history.readFile(commit, inCommit(path)),
  };
}
