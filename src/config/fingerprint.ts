import { basename, dirname, join, relative, resolve } from "node:path";
import { isJsonObject } from "../base/json.ts";
import { isWithin } from "../base/paths.ts";
import { invalidInput } from "../core/errors.ts";
import { readBytes, readText, unlessFailing } from "../os/files.ts";
import { projectPath } from "../os/project_folder.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { parseJson } from "./documents/documents.ts";

/** Content hashes by path, relative to the project. */
export type Fingerprint = Record<string, string>;

/** The entries of `.agentao` that are used only in a trusted project. The mode in `settings.json` needs trust too. */
const NEEDS_TRUST = ["mcp.json", "acp.json", "plugins_config.json", "plugins"];

/** The names of the files, in `.agentao` or in a plugin, that hold command lines. */
const COMMAND_FILES = /^(\.?mcp|acp|hooks|plugin)\.json$/;

const MAX_ENTRIES = 50_000;
const MAX_BYTES = 256 * 1024 * 1024;

export async function sha256(content: string | Uint8Array): Promise<string> {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as BufferSource)).toHex();
}

/**
 * Hashes every file that needs trust, and the project's files that their command lines name. Unlike `listTree`, it
 * follows symlinks, because the loaders do.
 */
export async function fingerprintOf(project: string): Promise<Fingerprint> {
  const hashes = new Map<string, string>();
  const visitedFolders = new Set<string>();
  const named = new Set<string>();
  let entries = 0;
  let bytes = 0;
  const relativeName = (path: string) => relative(project, path).replaceAll("\\", "/");

  async function visit(path: string): Promise<void> {
    if (++entries > MAX_ENTRIES) throw tooLarge(`${MAX_ENTRIES} files`);
    const real = existingRealPath(path);
    if (real === undefined) return;
    const name = relativeName(path);
    const { isDirectory, isFile, size } = Deno.statSync(real);
    if (isDirectory && !visitedFolders.has(real)) {
      visitedFolders.add(real);
      const children = Array.from(Deno.readDirSync(real), (entry) => entry.name).sort();
      for (const child of children) await visit(join(path, child));
    } else if (isFile) {
      if ((bytes += size) > MAX_BYTES) throw tooLarge(`${MAX_BYTES} bytes`);
      const content = readBytes(real, MAX_BYTES) ?? new Uint8Array();
      hashes.set(name, await sha256(content));
      if (COMMAND_FILES.test(basename(path))) {
        for (const file of findNamedFiles(content, path, project)) named.add(file);
      }
    } else {
      hashes.set(name, await sha256(`link to ${real}`));
    }
  }

  for (const name of NEEDS_TRUST) await visit(projectPath(project, name));
  for (const path of named) await visit(path);
  const settingsPath = projectPath(project, "settings.json");
  const mode = readSavedMode(settingsPath);
  if (mode !== undefined) hashes.set(relativeName(settingsPath), await sha256(mode));
  return Object.fromEntries(hashes);
}

/** `node tools/server.js` runs whatever that file holds, so it is covered too. What the file loads in turn is not. */
function findNamedFiles(content: Uint8Array, file: string, project: string): string[] {
  const text = new TextDecoder().decode(content);
  const words = text.split(/\\[nt"]|\$\{\w+\}"?\/?|\$\w+"?\/?|[\s"'`,;:=&|<>()[\]{}]+/);
  const paths = [...new Set([...text.split('"'), ...words])].slice(0, MAX_ENTRIES)
    .flatMap((word) => [project, dirname(file)].flatMap((base) => [resolve(base, word), join(base, word)]));
  return [...new Set(paths)].filter((path) =>
    isWithin(path, project) && unlessFailing(() => Deno.statSync(path).isFile)
  );
}

/** Only the mode counts, so that switching replay on or off does not revoke trust. */
function readSavedMode(path: string): string | undefined {
  const settings = parseJson(readText(path)?.trim() || "{}", path);
  return isJsonObject(settings) ? JSON.stringify(settings.mode) : undefined;
}

function tooLarge(limit: string): Error {
  return invalidInput(`The project's plugins and hooks hold more than ${limit}; pass --trust-project instead`);
}
