import { join } from "node:path";
import { absolutePath, isWithin, parentsOf, relativePath } from "../../base/paths.ts";
import { clip, wordsOf } from "../../base/text.ts";
import type { Extension, ExtensionContext, GovernedCall } from "../../core/extension.ts";
import { reminder } from "../../core/messages.ts";
import { projectFolders } from "../folders.ts";
import { type InstructionFile, type InstructionSource, readInstructions } from "./reader.ts";

/** An instruction file in one of these is somebody else's. */
const THIRD_PARTY = /(^|\/)(node_modules|site-packages|vendor|third_party|\.\w[^/]*)(\/|$)/;

/** A command may name any number of paths, and each costs a look at its folders. */
const MAX_PATHS_OF_A_COMMAND = 20;

/** What one agent has been given below the working directory. */
type Given = { folders: Set<string>; files: Set<string>; chars: number };

/**
 * Gives the model the project's instructions: those from the repository's root down to the working directory at once,
 * and those of a deeper folder when a call first touches it. Together they fill about a quarter of the window at most.
 */
export function createInstructions(
  context: ExtensionContext,
  access: Pick<InstructionSource, "files" | "mayRead">,
): Extension {
  const { workingDirectory, warn } = context;
  const folders = access.files ? [workingDirectory] : projectFolders(context);
  const source = { ...access, boundary: folders.at(-1)!, warn };
  const given = new Map<string | undefined, Given>();
  /** Read once, so that the model cannot write its own instructions for a later conversation. */
  let standing: Promise<InstructionFile[][]> | undefined;
  let inSystemText: Given = { folders: new Set(), files: new Set(), chars: 0 };
  let maxChars = 0;

  /** The files as text, as far as they are new and there is room. */
  function present(files: readonly InstructionFile[], to: Given): string {
    return files.flatMap(({ path, realPath, text }) => {
      if (!text || to.files.has(realPath)) return [];
      const room = Math.max(0, maxChars - to.chars);
      if (text.length > room) warn(`${path} is too long for the context; its first ${room} characters are used`);
      to.files.add(realPath);
      to.chars += Math.min(text.length, room);
      const name = relativePath(workingDirectory, path);
      // The working directory's own file needs no introduction.
      return room === 0
        ? []
        : `${to.files.size === 1 && !name.includes("/") ? "" : `Instructions from ${name}:\n`}${clip(text, room)}`;
    }).join("\n\n");
  }

  /** The folders below the working directory that lead to what a call touches, outermost first. */
  function touchedFolders({ tool, args }: GovernedCall): string[] {
    const paths = (tool.effects?.(args) ?? []).flatMap((effect) => {
      if (effect.kind === "fetch") return [];
      if (effect.kind !== "command") return [absolutePath(effect.path, context)];
      const cwd = absolutePath(effect.cwd, context);
      const named = wordsOf(effect.command).filter((word) => /^[\w./@-]+$/.test(word)).slice(0, MAX_PATHS_OF_A_COMMAND);
      return [cwd, ...named.map((word) => absolutePath(word, { workingDirectory: cwd }))];
    });
    return paths.filter((path) => path !== workingDirectory && isWithin(path, workingDirectory))
      .flatMap((path) => parentsOf(`${relativePath(workingDirectory, path)}/.`))
      .filter((folder) => !THIRD_PARTY.test(folder));
  }

  return {
    async systemText({ contextTokens }) {
      // At four characters a token, this is about a quarter of the window.
      maxChars = contextTokens;
      inSystemText = { folders: new Set(), files: new Set(), chars: 0 };
      const found = await (standing ??= Promise.all(folders.map((folder) => readInstructions(folder, source))));
      // The nearest folder has the first claim on the room, and the last word.
      return found.map((files) => present(files, inSystemText)).filter(Boolean).reverse().join("\n\n") || undefined;
    },

    async afterTool(call) {
      if (!given.has(call.agent)) given.set(call.agent, structuredClone(inSystemText));
      const known = given.get(call.agent)!;
      const parts: string[] = [];
      for (const folder of touchedFolders(call)) {
        if (known.folders.has(folder)) continue;
        known.folders.add(folder);
        parts.push(present(await readInstructions(join(workingDirectory, folder), source), known));
      }
      const text = parts.filter(Boolean).join("\n\n");
      return text && reminder(text);
    },

    // Compaction may drop the results that carried them, so they are given again.
    beforeCompaction: () => given.clear(),
    reset: () => given.clear(),
  };
}
