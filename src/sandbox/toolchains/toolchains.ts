// Makes package managers and compilers work where the home folder is read-only. Each cache moves under `cache/` in the
// temp folder, and is filled with links to the user's own just before a command needs it.
import { dirname, isAbsolute, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { absolutePath, isWithin } from "../../base/paths.ts";
import { WorkQueue } from "../../base/work_queue.ts";
import { Yielder } from "../../base/yielder.ts";
import { privateHomeIn } from "../../core/places.ts";
import { removeTree, replaceFile } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, tryReadText } from "../../os/files.ts";
import type { Launch } from "../../os/process/process.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import type { CellMethods } from "../cell/worker.ts";
import type { Channel } from "../channel.ts";
import type { Confinement } from "../plan/confinement.ts";
import { HOME_MIRROR, homeVariables } from "./home.ts";
import { javaVariables } from "./java.ts";
import { mirrorEntry, type MirrorRules } from "./mirror.ts";
import { PnpmRecords } from "./pnpm.ts";
import { findPyenvShims, installsIntoSystemPython, writePyenvHooks } from "./python.ts";
import { mavenSettingsWithoutCredentials, npmrcWithoutCredentials } from "./registry_settings.ts";
import {
  type Cache,
  CACHES,
  INSTALLED_IN_CACHE,
  INSTALLED_IN_HOME,
  MAVEN_HOME,
  PNPM_INSTALLS,
  PNPM_STORE,
  PYTHON_USER_BASE,
  type UserFolders,
} from "./table.ts";

/** A launch with its caches in place. `finish` is to be called when the command has ended. */
export type PreparedLaunch = { launch: Launch; finish?(): Promise<void> };

/** More subfolders than this at the top are data, not parts of a project. */
const MAX_SUBPROJECTS = 64;

export class Toolchains {
  readonly #confinement: Confinement;
  readonly #channel: Channel<CellMethods>;
  /** The workspace, the checkout's top and the workspace's subfolders, each with the names in it. */
  #projects?: Map<string, Set<string>>;
  #npmrc?: Environment;
  #pyenvHooks?: string;
  readonly #inPlace = new Map<string, boolean>();
  /** Commands that start together must not fill one cache twice. */
  readonly #queue = new WorkQueue();

  constructor(confinement: Confinement, channel: Channel<CellMethods>) {
    this.#confinement = confinement;
    this.#channel = channel;
  }

  prepare(command: string, launch: Launch, signal?: AbortSignal): Promise<PreparedLaunch> {
    if (this.#confinement.mode === "full-access" || Deno.build.os === "windows") return Promise.resolve({ launch });
    return this.#queue.add(() => this.#prepare(command, launch, new Yielder(signal)));
  }

  async #prepare(command: string, launch: Launch, yielder: Yielder): Promise<PreparedLaunch> {
    const user = userFolders(launch.env);
    const env: Record<string, string> = {
      ...launch.env,
      ...findInstalled(user),
      ...javaVariables(launch.env, this.#confinement),
      ...this.#npmrc ??= this.#copyNpmrc(user),
      ...this.#pyenvVariables(launch.env),
      ...await this.#moveHome(launch.env, yielder),
    };
    const pnpm = PNPM_INSTALLS.test(command)
      ? await PnpmRecords.read(this.#channel, [launch.cwd, ...this.#findProjects().keys()])
      : undefined;
    let finish: PreparedLaunch["finish"];

    for (const cache of CACHES) {
      const path = join(this.#confinement.tempDirectory, "cache", cache.name);
      const isNeeded = this.#isNeeded(cache, command);
      if (cache.isMovedOnlyWhenNeeded && !isNeeded && !tryLstat(path)) continue;
      const written = (cache === PNPM_STORE && pnpm?.store) || cache.original(user);
      const original = absolutePath(written, { workingDirectory: launch.cwd, home: user.home });
      if (this.#staysInPlace(original)) continue;
      if (cache === PYTHON_USER_BASE && isNeeded) {
        if (installsIntoSystemPython(command, launch.env, (folder) => this.#isWritable(folder))) env.PIP_USER = "1";
        else if (!tryLstat(path)) continue;
      }
      Object.assign(env, cache.redirect(path, user));
      if (!isNeeded) continue;
      await this.#fill(path, resolveLinksOrKeep(original), cache, yielder);
      if (cache === PNPM_STORE) finish = await pnpm?.lend(original, path);
    }
    return { launch: { ...launch, env }, finish };
  }

  #pyenvVariables(environment: Environment): Environment {
    const shims = findPyenvShims(environment);
    if (shims === undefined || this.#staysInPlace(shims)) return {};
    this.#pyenvHooks ??= writePyenvHooks(this.#confinement.privateFolder);
    return { PYENV_HOOK_PATH: [this.#pyenvHooks, environment.PYENV_HOOK_PATH].filter(Boolean).join(":") };
  }

  /** A home folder that commands can write to is used as it is. */
  async #moveHome(environment: Environment, yielder: Yielder): Promise<Environment> {
    const { backend, tempDirectory } = this.#confinement;
    const home = environment.HOME;
    if (!home || !isAbsolute(home) || backend.name === "none" || this.#staysInPlace(home)) return {};
    const path = privateHomeIn(tempDirectory);
    await this.#fill(path, resolveLinksOrKeep(home), { mirror: HOME_MIRROR }, yielder);
    return homeVariables(environment, home, path);
  }

  #isNeeded({ commands, projectFiles }: Cache, command: string): boolean {
    if (commands?.test(command)) return true;
    return projectFiles?.some((file) => this.#findProjects().values().some((names) => names.has(file))) ?? false;
  }

  #findProjects(): Map<string, Set<string>> {
    if (this.#projects) return this.#projects;
    const { workspace, checkout } = this.#confinement;
    const subfolders = tryReadDir(workspace)
      .filter(({ name, isDirectory }) => isDirectory && !name.startsWith(".") && name !== "node_modules")
      .slice(0, MAX_SUBPROJECTS).map(({ name }) => join(workspace, name));
    const folders = new Set([workspace, checkout?.top ?? workspace, ...subfolders]);
    const namesIn = (folder: string) => new Set(tryReadDir(folder).map(({ name }) => name));
    return this.#projects = new Map(folders.values().map((folder) => [folder, namesIn(folder)]));
  }

  /**
   * Adds the top entries that the private cache lacks. They are built where no command can write, and the cell moves
   * them in, because a command may have planted a symlink in the temp folder.
   */
  async #fill(path: string, original: string, cache: Pick<Cache, "mirror">, yielder: Yielder): Promise<void> {
    const { privateFolder, tempDirectory, hidden, writable } = this.#confinement;
    const rules: MirrorRules | undefined = cache.mirror;
    if (!rules || this.#isHidden(original) || this.#isWritable(original)) return;
    const isMissing = (name: string) => !tryLstat(join(path, name));
    const entries = tryReadDir(original)
      .filter(({ name }) => rules.takes.test(name) && isMissing(name) && !hidden.includes(join(original, name)));
    const settings = cache === MAVEN_HOME && isMissing("settings.xml") ? this.#mavenSettings(original) : undefined;
    if (entries.length === 0 && settings === undefined && tryLstat(path)) return;

    const name = `.cache-${crypto.randomUUID()}`;
    const draft = join(privateFolder, name);
    const source = { folder: original, rules, isHidden: (path: string) => hidden.includes(path), writable };
    Deno.mkdirSync(draft);
    try {
      for (const entry of entries) await mirrorEntry(source, entry.name, entry, join(draft, entry.name), yielder);
      if (settings !== undefined) Deno.writeTextFileSync(join(draft, "settings.xml"), settings);
      Deno.renameSync(draft, join(tempDirectory, name));
    } finally {
      removeTree(draft);
    }
    await this.#channel.call("moveEntries", join(tempDirectory, name), path);
  }

  #mavenSettings(folder: string): string | undefined {
    const path = join(folder, "settings.xml");
    // A repository that the settings place elsewhere would be read-only.
    const text = tryReadText(path)?.replace(/<localRepository>[^<]*<\/localRepository>/g, "");
    return text && this.#isHidden(path) ? mavenSettingsWithoutCredentials(text) : text;
  }

  /** Points npm, pnpm and Yarn to a copy of the user's settings that they can read and use. */
  #copyNpmrc({ home, environment }: UserFolders): Environment {
    const path = environment.npm_config_userconfig || environment.NPM_CONFIG_USERCONFIG || join(home, ".npmrc");
    // The operator's variable may name a file in the workspace, which a command could replace with a link to any file.
    const text = this.#isHidden(path) && !this.#isWritable(dirname(path)) ? tryReadText(path) : undefined;
    if (text === undefined) return {};
    const copy = join(this.#confinement.privateFolder, `npmrc-${crypto.randomUUID().slice(-4)}`);
    replaceFile(copy, npmrcWithoutCredentials(text, environment));
    return { NPM_CONFIG_USERCONFIG: copy, npm_config_userconfig: copy };
  }

  /** Whether commands may write to this folder of the user's. Filling a cache does not rely on the remembered answer. */
  #staysInPlace(original: string): boolean {
    if (!this.#inPlace.has(original)) this.#inPlace.set(original, this.#isWritable(original));
    return this.#inPlace.get(original)!;
  }

  #isWritable(path: string): boolean {
    const real = resolveLinksOrKeep(path);
    return this.#confinement.writable.some((folder) => isWithin(real, folder));
  }

  #isHidden(path: string): boolean {
    const real = resolveLinksOrKeep(path);
    return this.#confinement.hidden.some((store) => isWithin(real, store));
  }
}

function userFolders(environment: Environment): UserFolders {
  const home = environment.HOME || "/";
  const data = Deno.build.os === "darwin" ? "Library" : ".local/share";
  return {
    home,
    cache: environment.XDG_CACHE_HOME || join(home, ".cache"),
    data: environment.XDG_DATA_HOME || join(home, data),
    environment,
  };
}

/** The variables by which installed tools are still found once the home folder and the general cache have moved. */
function findInstalled({ home, cache, environment }: UserFolders): Environment {
  const below = (parent: string, folders: Environment) =>
    Object.entries(folders).map(([name, folder]) => [name, join(parent, folder)] as const);
  const places = [...below(cache, INSTALLED_IN_CACHE), ...below(home, INSTALLED_IN_HOME)];
  return Object.fromEntries(places.filter(([name, folder]) => !environment[name] && tryLstat(folder)));
}
