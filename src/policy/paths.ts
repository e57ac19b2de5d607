import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { once } from "../base/once.ts";
import { absolutePath, isWithin, relativePath, withForwardSlashes } from "../base/paths.ts";
import { type Places, privateHomeIn } from "../core/places.ts";
import type { PermissionMode, SandboxSettings } from "../core/ports/permissions.ts";
import { credentialStores, isControlFile, isEnvFile } from "./protected_paths.ts";
import type { ActiveRule, Spelling, Subject } from "./rules.ts";
import type { PathRefusal } from "./verdicts.ts";

/** Three forms of a path: as the call wrote it, made absolute, and with every symlink followed. */
export type ResolvedPath = { written: string; absolute: string; real: string };

export type PathOptions = {
  mode: PermissionMode;
  places: Places;
  sandbox: SandboxSettings;
  tempDirectory: string;
  realPath(path: string): Promise<string>;
  /** The real paths of the credential stores. Without it, they are known only once a file call has been judged. */
  hiddenPaths?(): readonly string[];
};

/** These names mean something else in each process, so resolving them here proves nothing. */
const PER_PROCESS = /^\/(proc\/(\d+|self|thread-self)|dev\/(fd|tcp|udp))(\/|$)/;

const OPEN_FOR_READING = "To open it, list it in sandbox.readable";

/** The one path policy, for file tools and commands alike. */
export class PathPolicy {
  readonly places: Places;
  readonly #options: PathOptions;
  readonly #readDenies: () => ActiveRule[];
  /** The credential stores. `atWorkspace` has those that overlap the workspace: usually none, so searches stay fast. */
  #stores?: { all: string[]; atWorkspace: string[] };
  readonly #workspacePrefix: string;
  #readable: string[];
  #resolving?: Promise<void>;

  constructor(options: PathOptions, denies: readonly ActiveRule[]) {
    this.#options = options;
    this.places = options.places;
    this.#workspacePrefix = join(options.places.workingDirectory, sep);
    this.#readable = this.#absolute(options.sandbox.readable);
    this.#readDenies = once(() =>
      denies.filter((rule) =>
        rule.fitsTool("read_file") && rule.conditions.every((argument) => argument === "file_path")
      )
    );
  }

  get hasReadDenies(): boolean {
    return this.#readDenies().length > 0;
  }

  /** Resolves a path as the file tools do: `..` is taken out before symlinks are followed. */
  async locate(written: string): Promise<ResolvedPath> {
    const absolute = absolutePath(written, this.places);
    return { written, absolute, real: await this.#real(absolute) };
  }

  /** Resolves a path as the kernel does for a program in `folder`: `link/..` is the parent of the link's target. */
  async locateFrom(folder: string, written: string): Promise<ResolvedPath> {
    const from = { workingDirectory: folder, home: this.places.home };
    const [first = "", ...steps] = written.split(/(?<=^|\/)\.\.(?=\/|$)/);
    let real = await this.#real(absolutePath(first, from));
    for (const step of steps) real = await this.#real(join(dirname(real), step));
    return { written, absolute: absolutePath(written, from), real };
  }

  /** Resolves symlinks in the credential stores and in `sandbox.readable`, once. */
  resolveStores(): Promise<void> {
    const realPaths = (paths: string[]) => Promise.all(paths.map(this.#real));
    return this.#resolving ??= (async () => {
      const { mode, places, sandbox, hiddenPaths } = this.#options;
      if (mode === "full-access") return;
      this.#readable.push(...await realPaths(this.#readable));
      if (!hiddenPaths) this.#stores = this.#storesWith(await realPaths(credentialStores(places, sandbox)));
    })();
  }

  /** Whether a file's contents may be shown. A search asks this of each file, so the usual answer is found first. */
  mayRead(real: string): boolean {
    const isOrdinary = real.startsWith(this.#workspacePrefix) && this.#knownStores().atWorkspace.length === 0 &&
      !this.hasReadDenies && !isEnvFile(real) && !real.startsWith("/proc/") && !real.startsWith("/dev/");
    if (isOrdinary) return true;
    const path = { written: real, absolute: real, real };
    return !this.readRefusal(path) && !this.readDeny(path);
  }

  /** Why the model may not read this path, if it may not. With `namesOnly`, an environment file may be listed. */
  readRefusal({ written, absolute, real }: ResolvedPath, namesOnly = false): PathRefusal | undefined {
    if (this.#options.mode === "full-access") return undefined;
    const { all, atWorkspace } = this.#knownStores();
    const stores = real.startsWith(this.#workspacePrefix) ? atWorkspace : all;
    const store = stores.findLast((store) => isBelow(real, store));
    if (store && !this.#readable.some((path) => path !== store && isBelow(path, store) && isBelow(real, path))) {
      return { explanation: `"${written}" is in a credential store`, advice: OPEN_FOR_READING };
    }
    if (
      !namesOnly && (isEnvFile(real) || (absolute !== real && isEnvFile(absolute))) && !this.#readable.includes(real)
    ) {
      return { explanation: `"${written}" is an environment file, which may hold secrets`, advice: OPEN_FOR_READING };
    }
    if (PER_PROCESS.test(real) || PER_PROCESS.test(absolute)) {
      return { explanation: `"${written}" belongs to a process and is not an ordinary file` };
    }
    return undefined;
  }

  /** The rule that denies `read_file` this file, and so denies its contents to every other tool. */
  readDeny(path: ResolvedPath): ActiveRule | undefined {
    if (!this.hasReadDenies) return undefined;
    const call = { toolName: "read_file", args: {}, subjects: { file_path: this.subject(path) } };
    return this.#readDenies().find((rule) => rule.matches(call));
  }

  /** The `read_file` deny rule that names this folder. Catch-alls and exclusions are left to `mayRead`. */
  folderDeny(path: ResolvedPath): ActiveRule | undefined {
    if (!this.hasReadDenies || isWithin(this.places.workingDirectory, path.real)) return undefined;
    const call = { toolName: "read_file", args: {}, subjects: { file_path: this.subject(path, true) } };
    return this.#readDenies().find((rule) =>
      rule.conditions.length > 0 && !rule.pattern("file_path").isExclusion && rule.matches(call)
    );
  }

  async writeRefusal(path: ResolvedPath): Promise<PathRefusal | undefined> {
    if (this.#options.mode === "full-access") return undefined;
    if (!await this.isWritablePlace(path.real)) {
      const explanation = `"${path.written}" is outside the workspace (${this.places.workingDirectory})`;
      return { explanation, advice: "To open other folders, list them in sandbox.writable" };
    }
    // Settings there, such as git's, would make a command that a narrow rule allows run any program.
    if (isWithin(path.real, privateHomeIn(this.#options.tempDirectory))) {
      return { explanation: `"${path.written}" is in the commands' home folder, which only they can change` };
    }
    if ([path.real, path.absolute].some((each) => isControlFile(each, this.places.workingDirectory))) {
      return {
        explanation:
          `"${path.written}" decides what runs outside the sandbox later, so it cannot be changed in this mode`,
      };
    }
    await this.resolveStores();
    return this.readRefusal(path);
  }

  async isWritablePlace(real: string): Promise<boolean> {
    if (isWithin(real, this.places.workingDirectory) || this.isTemporary(real)) return true;
    const extra = await Promise.all(this.#absolute(this.#options.sandbox.writable).map(this.#real));
    return extra.some((folder) => isWithin(real, folder));
  }

  isTemporary(real: string): boolean {
    return isWithin(real, this.#options.tempDirectory);
  }

  /** The path that allow rules go by: from the workspace if it is inside, else absolute. */
  canonical(real: string): string {
    const { workingDirectory } = this.places;
    return withForwardSlashes(isWithin(real, workingDirectory) ? relative(workingDirectory, real) || "." : real);
  }

  /** Every spelling of a path that a rule might use: relative, absolute, from `./` or `~/`, through links or not. */
  subject({ written, absolute, real }: ResolvedPath, isFolder = false): Subject {
    const { workingDirectory, home } = this.places;
    const under = (lead: string, folder: string, path: string) => ({
      lead,
      text: lead + relativePath(folder, path),
    });
    const usualSpellings = (path: string): Spelling[] =>
      isWithin(path, workingDirectory) && path !== workingDirectory
        ? [
          { text: this.canonical(path) },
          under(withForwardSlashes(join(workingDirectory, sep)), workingDirectory, path),
        ]
        : [{ text: this.canonical(path) }];
    const otherSpellings = (path: string): Spelling[] => [
      isWithin(path, workingDirectory) ? under("./", workingDirectory, path) : under("", workingDirectory, path),
      ...home && isWithin(path, home) && !isWithin(path, workingDirectory) ? [under("~/", home, path)] : [],
    ];
    const isCanonical = isAbsolute(written) && written === real && real !== workingDirectory;
    const others = [...isCanonical ? [] : [{ text: written }], ...otherSpellings(real)];
    if (absolute !== real) others.push(...usualSpellings(absolute), ...otherSpellings(absolute));
    if (isFolder) {
      others.push(...[...usualSpellings(real), ...others].map(({ text, lead }) => ({ text: `${text}/`, lead })));
    }
    return { kind: "path", resolved: usualSpellings(real), others };
  }

  #knownStores() {
    return this.#stores ??= this.#storesWith(this.#options.hiddenPaths?.() ?? []);
  }

  #storesWith(realPaths: readonly string[]) {
    const { places, sandbox } = this.#options;
    const all = [...new Set([...credentialStores(places, sandbox), ...realPaths])];
    const workspace = this.#workspacePrefix.toLowerCase();
    const atWorkspace = all.filter((store) => store.toLowerCase().startsWith(workspace) || isBelow(workspace, store));
    return { all, atWorkspace };
  }

  #absolute(paths: readonly string[] = []): string[] {
    return paths.map((path) => absolutePath(path, this.places));
  }

  /** A path that cannot be resolved, such as a loop of links, cannot be opened either; the tool will say why. */
  readonly #real = (path: string): Promise<string> => this.#options.realPath(path).catch(() => path);
}

/** `isWithin` for normalised paths, cheap enough to ask for every file of a search, and case-insensitive. */
function isBelow(path: string, folder: string): boolean {
  return (path.length === folder.length || path[folder.length] === sep) &&
    path.slice(0, folder.length).toLowerCase() === folder.toLowerCase();
}
