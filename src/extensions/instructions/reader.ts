// Reads a project's instruction files. They are a checkout's text, so no link or import may turn a secret into a prompt.
import { basename, dirname, join, resolve, sep } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { Warn } from "../../base/warnings.ts";
import { messageOf } from "../../core/errors.ts";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import { decodeText, readBytes, statIfPresent, tryReadDir } from "../../os/files.ts";
import { existingRealPath } from "../../os/real_paths.ts";

/** In each folder, the first of these is read. The letter case does not matter. */
const NAMES = [
  "AGENTAO.md",
  "AGENTS.override.md",
  "AGENTS.md",
  "CLAUDE.md",
  ".claude/CLAUDE.md",
  "GEMINI.md",
  ".github/copilot-instructions.md",
  ".cursorrules",
];

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_IMPORT_DEPTH = 5;
/** For one instruction file, with all that it imports. */
const MAX_IMPORTS = 100;

export type InstructionSource = {
  /** Nothing outside this folder is read. */
  boundary: string;
  /** The host's own files, if the workspace is not on disk. */
  files?: Pick<FileSystem, "realPath" | "stat" | "listDir" | "readBytes">;
  mayRead(realPath: string): boolean;
  warn: Warn;
};

export type InstructionFile = { path: string; realPath: string; text: string };

/** A folder's instruction file, followed by the files that it imports. Empty if it has none. */
export async function readInstructions(folder: string, source: InstructionSource): Promise<InstructionFile[]> {
  const listed = await listNames(folder, source);
  for (const name of NAMES) {
    const path = await findIn(folder, listed, name.split("/"), source);
    const file = path && await readFile(path, source);
    if (file) return await withImports(file, source);
  }
  return [];
}

async function findIn(
  folder: string,
  listed: readonly string[],
  [wanted, ...rest]: string[],
  source: InstructionSource,
): Promise<string | undefined> {
  const name = listed.includes(wanted!) ? wanted : listed.find((name) => name.toLowerCase() === wanted!.toLowerCase());
  if (name === undefined) return undefined;
  const path = join(folder, name);
  return rest.length === 0 ? path : await findIn(path, await listNames(path, source), rest, source);
}

async function listNames(folder: string, { files }: InstructionSource): Promise<string[]> {
  const entries = files ? await files.listDir(folder).catch(() => []) : tryReadDir(folder);
  return entries.map(({ name }) => name);
}

async function withImports(first: InstructionFile, source: InstructionSource): Promise<InstructionFile[]> {
  const found = [{ file: first, depth: 0 }];
  const tried = new Set([first.path]);
  for (const { file, depth } of found) {
    for (const name of depth < MAX_IMPORT_DEPTH ? importsIn(file.text) : []) {
      const path = resolve(dirname(file.path), name);
      if (tried.has(path) || tried.size > MAX_IMPORTS) continue;
      tried.add(path);
      // Most words after an @ name a person or a package, and are no import.
      const imported = await isFile(path, source) && await readFile(path, source);
      if (imported) found.push({ file: imported, depth: depth + 1 });
    }
  }
  return found.map(({ file }) => file);
}

/** The paths after an `@` that starts a word, outside code. */
function importsIn(text: string): string[] {
  const prose = text.split(/^[ \t]*(?:```|~~~).*$/m).filter((_, part) => part % 2 === 0).join("\n").replace(
    /`[^`\n]*`/g,
    "",
  );
  return Array.from(
    prose.matchAll(/(?<![^\s(])@((?:\\ |[^\s@])+)/g),
    ([, path]) => path!.replaceAll("\\ ", " ").replace(/[.,;:!?)]{1,4}$/, ""),
  );
}

async function isFile(path: string, { files }: InstructionSource): Promise<boolean> {
  return await Promise.try(async () =>
    files ? (await files.stat(path))?.kind === "file" : statIfPresent(path)?.isFile === true
  ).catch(() => false);
}

async function readFile(
  path: string,
  { boundary, files, mayRead, warn }: InstructionSource,
): Promise<InstructionFile | undefined> {
  try {
    const realPath = files ? await files.stat(path) && await files.realPath(path) : existingRealPath(path);
    if (!realPath) return undefined;
    if (!isWithin(realPath, boundary)) {
      throw new Error(`it ${realPath === path ? "lies" : "is a link that leads"} out of the workspace`);
    }
    if (!mayRead(realPath) || realPath.slice(boundary.length).split(sep).includes(".git")) {
      throw new Error("the policy does not let it be read");
    }
    const bytes = files
      ? await files.readBytes(realPath, { offset: 0, length: MAX_FILE_BYTES })
      : readBytes(realPath, MAX_FILE_BYTES);
    const text = decodeText(bytes ?? new Uint8Array(), path).replaceAll("\r\n", "\n");
    return {
      path,
      realPath,
      text: (/\.mdc?$/i.test(basename(path)) ? await withoutFrontMatter(text, path) : text).trim(),
    };
  } catch (error) {
    warn(`The instructions in ${path} were skipped: ${messageOf(error)}`);
  }
}

/** What only looks like front matter, such as text between two horizontal rules, stays. */
async function withoutFrontMatter(text: string, path: string): Promise<string> {
  if (!text.startsWith("---")) return text;
  const { splitFrontMatter } = await import("../../config/documents/front_matter.ts");
  const { attributes, body } = splitFrontMatter(text, path, () => {});
  return Object.keys(attributes).length > 0 ? body : text;
}
