import { basename, join } from "node:path";
import { absolutePath } from "../../base/paths.ts";
import type { DirectoryEntry } from "../../core/ports/capabilities.ts";
import type { PathPolicy, ResolvedPath } from "../paths.ts";
import { compileGlob } from "../patterns.ts";
import type { Search } from "../regex/matcher.ts";
import type { ActiveRule } from "../rules.ts";
import type { PathRefusal } from "../verdicts.ts";
import { type SimpleCommand, UNKNOWN_FOLDER } from "./command_line.ts";
import type { Inspection } from "./inspection.ts";
import { toPath, type Word } from "./words.ts";

/** How many paths are looked at for one command line. */
const MAX_PATHS = 20_000;
const ADVICE = "name the files, or use search_file_content, which leaves protected files out";

export type ListDir = (path: string) => Promise<readonly Pick<DirectoryEntry, "name" | "kind">[]>;

type ReadScope = Pick<Inspection, "shows" | "onlyFiles" | "skippedFolders">;

/** What is wrong with a command's reads. `unproven` means that they cannot be known before it runs. */
export type Finding =
  | { kind: "denied"; rule: ActiveRule }
  | { kind: "refused"; why: PathRefusal }
  | { kind: "unproven" };

/**
 * Checks what the commands of one line would read, by expanding their globs and walking the folders that they search.
 * With `rulesOnly`, for commands that are allowed anyway, only a file that a rule denies is a finding.
 */
export class ReadCheck {
  #remaining = MAX_PATHS;
  readonly #globs = new Map<string, Search>();

  constructor(
    readonly paths: PathPolicy,
    readonly cwd: string,
    readonly listDir: ListDir | undefined,
    readonly rulesOnly: boolean,
  ) {}

  async check(
    command: SimpleCommand,
    inspection: Inspection = { shows: "nothing", paths: [] },
  ): Promise<Finding | undefined> {
    for await (const finding of this.#findings(command, inspection)) {
      if (finding.kind !== "unproven" || !this.rulesOnly) return finding;
    }
    if (this.#remaining >= 0 || this.rulesOnly) return undefined;
    return refused(`the command reads too many files to check that none is protected; ${ADVICE}`);
  }

  async *#findings({ words, redirects, folders }: SimpleCommand, inspection: Inspection): AsyncGenerator<Finding> {
    const { shows, paths, showsTracked, limits, folder: ownFolder } = inspection;
    const inputs = redirects.filter(({ use }) => use === "read").map(({ target }) => target);
    // A glob anywhere, even in the place of a pattern, may turn into more operands.
    const operands = shows === "nothing" && words[0]?.value !== "git"
      ? []
      : [...paths, ...words.filter(({ kind }) => kind === "glob")];
    if (inputs.length + operands.length === 0 && !showsTracked) return;
    await this.paths.resolveStores();

    for (const folder of folders) {
      if (folder === UNKNOWN_FOLDER) yield { kind: "unproven" };
      for (const start of await this.#resolveFolder(folder)) {
        for (const input of inputs) yield* this.#operand(start, input, { shows: "contents" });
        const base = ownFolder === undefined ? start : (await this.paths.locateFrom(start, ownFolder)).real;
        for (const operand of operands) yield* this.#operand(base, operand, inspection);
        if (!showsTracked || !this.paths.hasReadDenies || this.rulesOnly) continue;
        if (!limits) yield refused("git may print a file that a rule denies; name the files after `--`, or use --stat");
        for (const path of limits ?? []) {
          yield* this.#path(await this.paths.locateFrom(base, path), { shows: "tree" }, true);
        }
      }
    }
  }

  /** `cd` removes `..` from the text, and resolves it through symlinks only if that fails, so both count. */
  async #resolveFolder(folder: string): Promise<Set<string>> {
    if (folder === "." || folder === UNKNOWN_FOLDER) return new Set([this.cwd]);
    const logical = absolutePath(folder, { workingDirectory: this.cwd, home: this.paths.places.home });
    return new Set([logical, (await this.paths.locateFrom(this.cwd, folder)).real]);
  }

  async *#operand(start: string, word: Word, scope: ReadScope): AsyncGenerator<Finding> {
    const path = toPath(word);
    const needsListing = word.kind === "glob" && !this.listDir;
    if (word.kind === "dynamic" || needsListing || (path.startsWith("~") && !this.paths.places.home)) {
      yield { kind: "unproven" };
    }
    const matches = word.kind === "glob" ? await this.#expand(start, path) : [];
    // A file named like an option would be taken for one.
    if (matches.some((match) => match.startsWith("-"))) yield { kind: "unproven" };
    for (const each of matches.length ? matches : [path]) {
      if (this.#remaining-- < 0) return;
      yield* this.#path(await this.paths.locateFrom(start, each), scope, matches.length === 0);
    }
  }

  async *#path(
    path: ResolvedPath,
    scope: ReadScope,
    isNamed: boolean,
    seen = new Set<string>(),
  ): AsyncGenerator<Finding> {
    const { shows, onlyFiles, skippedFolders = [] } = scope;
    if (shows === "nothing" || seen.has(path.real)) return;
    if (shows === "tree" && !this.listDir) yield { kind: "unproven" };
    const entries = shows === "tree" ? await this.#list(path.real) : [];
    const isFolder = entries.length > 0 || path.written === ".";
    const rule = shows === "names" ? undefined : isFolder ? this.paths.folderDeny(path) : this.paths.readDeny(path);
    const refusal = this.rulesOnly ? undefined : this.paths.readRefusal(path, shows === "names" || isFolder);
    if (rule && isNamed) yield { kind: "denied", rule };
    else if (rule) yield refused(`the command would read "${path.written}", which a rule denies; ${ADVICE}`);
    else if (refusal && isNamed) yield { kind: "refused", why: refusal };
    else if (refusal) yield refused(`${refusal.explanation}; ${ADVICE}`);

    if (entries.length > 0) seen.add(path.real);
    for (const { name, kind } of entries) {
      // Git's objects are compressed, and can outnumber all other files.
      if (name === "objects" && kind === "directory" && basename(path.real) === ".git") continue;
      if (kind === "directory" && this.#fitsAny(skippedFolders, name)) continue;
      if (kind === "file" && onlyFiles && !this.#fitsAny(onlyFiles, name)) continue;
      const real = kind === "symlink" ? (await this.paths.locate(join(path.real, name))).real : join(path.real, name);
      const entry = { written: join(path.written, name), absolute: join(path.absolute, name), real };
      yield* this.#path(entry, kind === "directory" || kind === "symlink" ? scope : { shows: "contents" }, false, seen);
    }
  }

  #fitsAny(globs: readonly string[], name: string): boolean {
    return globs.some((glob) => {
      if (!this.#globs.has(glob)) this.#globs.set(glob, compileGlob(glob));
      return this.#globs.get(glob)?.(name);
    });
  }

  async #expand(start: string, glob: string): Promise<string[]> {
    let matches = [""];
    for (const segment of glob.split(/(?<=\/)/)) {
      if (!/[*?]/.test(segment)) {
        matches = matches.map((match) => match + segment);
        continue;
      }
      const fits = compileGlob(segment.replace(/\/$/, ""));
      const slash = segment.endsWith("/") ? "/" : "";
      const longer: string[] = [];
      for (const match of matches) {
        const entries = await this.#list((await this.paths.locateFrom(start, match)).real);
        // Bash before 5.2 lets `.*` match `..` too.
        for (const name of ["..", ...entries.map(({ name }) => name)]) {
          if ((segment.startsWith(".") || !name.startsWith(".")) && fits(name) !== false) {
            longer.push(match + name + slash);
          }
        }
      }
      matches = longer;
    }
    return matches.map((match) => match.startsWith("~") && !glob.startsWith("~") ? `./${match}` : match);
  }

  /** Gives no entries for a file, or for a folder that the command could not list either. */
  async #list(folder: string): ReturnType<ListDir> {
    const entries = this.#remaining < 0 ? [] : await this.listDir?.(folder).catch(() => []) ?? [];
    this.#remaining -= entries.length + 1;
    return entries;
  }
}

function refused(explanation: string): Finding {
  return { kind: "refused", why: { explanation } };
}
