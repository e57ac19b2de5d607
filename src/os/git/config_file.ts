// Reads git's config files without running git, which a checkout's config can make start any program.
import { dirname, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import { tryReadText } from "../files.ts";

/** `name` is `section.key` in lower case, without the subsection. */
export type GitSetting = { name: string; value: string };

export type GitConfigFile = { path: string; text: string; settings: GitSetting[] };

const MAX_CONFIG_FILES = 100;

/** A line break that no backslash continues. */
const LINE_END = /(?<=(?<!\\\r?)\n)/;
/** An optional section header, then an optional `key = value`. */
const LINE =
  /^(\s*\[([\w-]+)(?:"(?:\\.|[^"\\])*"|[^\]"])*\])?\s*(?:([\w-]+)\s*=((?:"(?:\\.|[^"\\])*"|\\.|[^"\\#;])*))?/;

/** The folders in which git looks for the user's `config`, `ignore` and `attributes` files. */
export function userGitFolders(home: string | undefined, { XDG_CONFIG_HOME }: Environment): string[] {
  return [home && join(home, ".config"), XDG_CONFIG_HOME].flatMap((folder) => folder ? join(folder, "git") : []);
}

/** Every place where the user or the machine may have a config file. */
export function globalConfigPaths(home: string | undefined, environment: Environment): string[] {
  return [
    home && join(home, ".gitconfig"),
    ...userGitFolders(home, environment).map((folder) => join(folder, "config")),
    environment.GIT_CONFIG_GLOBAL,
    environment.GIT_CONFIG_SYSTEM,
    "/etc/gitconfig",
  ].flatMap((path) => path || []);
}

/**
 * Reads config files and all that they include, whatever the condition of an `includeIf`. A file that cannot be read
 * counts as empty. Files can include one another without end, so only the first are read.
 */
export function readGitConfig(paths: string[], home?: string): GitConfigFile[] {
  const found = new Set(paths);
  const files = [];
  for (const path of found) {
    const text = tryReadText(path) ?? "";
    const settings = parseGitConfig(text);
    files.push({ path, text, settings });
    for (const { name, value } of settings) {
      if (!/^include(if)?\.path$/.test(name) || found.size >= MAX_CONFIG_FILES) continue;
      found.add(absolutePath(value, { workingDirectory: dirname(path), home }));
    }
  }
  return files;
}

/** The settings that have a value, in order. */
export function parseGitConfig(text: string): GitSetting[] {
  return parseLines(text).flatMap(({ name, value }) => name && value ? [{ name, value }] : []);
}

/** Removes these settings from a config file's text, and leaves the rest as it was written. */
export function removeGitSettings(text: string, names: readonly string[]): string {
  return parseLines(text).map(({ line, header, name }) => name && names.includes(name) ? header && `${header}\n` : line)
    .join("");
}

function parseLines(text: string) {
  let section = "";
  return text.split(LINE_END).map((line) => {
    const [, header = "", newSection, key, written = ""] = LINE.exec(line.replace(/\\\r?\n/g, "")) ?? [];
    section = newSection ?? section;
    const value = written.trim().replace(/\\(.)|"/g, "$1");
    return { line, header, name: key && `${section}.${key}`.toLowerCase(), value };
  });
}
