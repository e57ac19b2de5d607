import { basename, dirname, join, relative, resolve } from "node:path";
import { isJsonObject } from "../base/json.ts";
import { isWithin } from "../base/paths.ts";
import { invalidInput } from "../core/errors.ts";
import { readBytes, readText } from "../os/files.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { parseJson } from "./documents/documents.ts";

/** Content hashes by path, relative to the project. */
export type Fingerprint = Record<string, string>;

/** What trust switches on in `.agentao`, beside the mode in `settings.json`. */
const GATED = ["mcp.json", "acp.json", "plugins_config.json", "plugins"];

/** The files, there or in a plugin, that hold commands. */
const COMMAND_FILES = /^(\.?mcp|acp|hooks|plugin)\.json$/;

const MAX_ENTRIES = 50_000;
const MAX_BYTES = 256 * 1024 * 1024;

export async function sha256(content: string | Uint8Array): Promise<string> {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as BufferSource)).toHex();
}

/** Hashes all that trust would switch on, through symlinks, and the project's files that those commands name. */
export async function fingerprintOf(project: string): Promise<Fingerprint> {
  const hashes = new Map<string, string>();
  const visitedFolders = new Set<string>();
  const named = new Set<string>();
  let entries = 0;
  let bytes = 0;

  async function visit(path: string): Promise<void> {
    if (++entries > MAX_ENTRIES) throw tooLarge(`${MAX_ENTRIES} files`);
    const real = existingRealPath(path);
    if (real === undefined) return;
    const name = relative(project, path).replaceAll("\\", "/");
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
        for (const file of filesNamedIn(content, path, project)) named.add(file);
      }
    } else {
      hashes.set(name, await sha256(`link to ${real}`));
    }
  }

  for (const name of GATED) await visit(join(project, ".agentao", name));
  for (const path of named) await visit(path);
  const mode = savedMode(join(project, ".agentao", "settings.json"));
  if (mode !== undefined) hashes.set(".agentao/settings.json", await sha256(mode));
  return Object.fromEntries(hashes);
}

/** `node tools/server.js` runs whatever that file holds, so it is covered too. What the file loads in turn is not. */
function filesNamedIn(content: Uint8Array, file: string, project: string): string[] {
  const text = new TextDecoder().decode(content);
  const words = text.split(/\\[nt"]|\$\{\w+\}"?\/?|\$\w+"?\/?|[\s"'`,;:=&|<>()[\]{}]+/);
  const paths = [...new Set([...text.split('"'), ...words])].slice(0, MAX_ENTRIES)
    .flatMap((word) => [project, dirname(file)].flatMap((base) => [resolve(base, word), join(base, word)]));
  return [...new Set(paths)].filter((path) => {
    try {
      return isWithin(path, project) && Deno.statSync(path).isFile;
    } catch {
      return false;
    }
  });
}

/** Only the mode counts, so that switching replay on or off does not void trust. */
function savedMode(path: string): string | undefined {
  const settings = parseJson(readText(path)?.trim() || "{}", path);
  return isJsonObject(settings) ? JSON.stringify(settings.mode) : undefined;
}

function tooLarge(limit: string): Error {
  return invalidInput(`The project's plugins and hooks hold more than ${limit}; pass --trust-project instead`);
}
