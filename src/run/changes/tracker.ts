import { basename, dirname, join, relative, sep } from "node:path";
import { absolutePath, isWithin } from "../../base/paths.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import type { Extension, GovernedCall } from "../../core/extension.ts";
import type { Agentao } from "../../host/agentao.ts";
import { tryLstat } from "../../os/files.ts";
import { resolveLinks, resolveLinksOrKeep } from "../../os/real_paths.ts";
import type { Change } from "../envelope.ts";
import type { Baseline, Reach } from "./baseline.ts";
import type { Checkpoint } from "./checkpoint.ts";

export type TrackerOptions = {
  agent: Agentao;
  workingDirectory: string;
  patch?: string;
  logFile?: string;
  checkpoint?: Checkpoint;
};

/** A write to one of these changes what counts in the whole workspace. */
const GIT_RULES = /[\\/]\.git(ignore)?($|[\\/])/i;

/**
 * Finds what a run changed, by tools and commands alike. Before each call it reads what the call could write: for a
 * file tool that is one file, and for anything else the whole workspace, once.
 */
export class ChangeTracker implements Extension {
  readonly #options: TrackerOptions;
  readonly #patchPath: string | undefined;
  /** From the workspace, as a snapshot names them. */
  readonly #edited = new Set<string>();
  #baseline: Baseline | undefined;
  /** Sub-agents' calls come side by side, and are taken in turn. */
  #reading: Promise<unknown> = Promise.resolve();

  constructor(options: TrackerOptions) {
    this.#options = options;
    this.#patchPath = options.patch && patchPathOf(options.patch, options.workingDirectory);
  }

  async beforeTool({ harmless, tool, args, signal }: GovernedCall): Promise<void> {
    if (harmless) return;
    const agent = this.#options.agent;
    const effects = tool.effects?.(args) ?? [];
    const written = effects.flatMap((effect) =>
      effect.kind === "write" ? [resolveLinksOrKeep(absolutePath(effect.path, agent.surroundings))] : []
    );
    const names = written.filter((path) => isWithin(path, agent.workingDirectory))
      .map((path) => relative(agent.workingDirectory, path).replaceAll(sep, "/"));
    names.forEach((name) => this.#edited.add(name));

    // A hook or a server may answer a write with writes of its own, and a file with hard links has other names.
    const { plugins, mcp } = await agent.start({ signal });
    const staysThere = (path: string) => !GIT_RULES.test(path) && (tryLstat(path)?.nlink ?? 1) === 1;
    const isKnown = written.length > 0 && written.length === effects.length && written.every(staysThere) &&
      !mcp && plugins.every(({ hooks }) => hooks.length === 0);
    await this.watch(isKnown ? names : "all", signal);
  }

  /** Reads what is about to change, unless that was done before. */
  async watch(reach: Reach, signal?: AbortSignal): Promise<void> {
    const reading = this.#reading.then(async () => (await this.#open()).watch(reach, signal));
    this.#reading = reading.catch(() => {});
    await reading;
  }

  /** Call it once nothing of the run's can still write. `problem` says why the patch could not be written. */
  async finish(): Promise<{ changes: Change[]; problem?: string }> {
    const agent = this.#options.agent;
    const root = agent.workingDirectory;
    const patchPath = this.#patchPath;
    await this.#reading;
    using baseline = this.#options.checkpoint?.has("baseline") ? await this.#open() : this.#baseline;
    const differences = (await baseline?.differences())?.filter(({ path }) => join(root, path) !== patchPath) ?? [];
    const changes = differences.map(({ path, kind }) => ({ path: agent.mask(path), kind }));
    if (patchPath === undefined) return { changes };

    try {
      for (const name of this.#edited.difference(new Set(differences.map(({ path }) => path)))) {
        const path = join(root, name);
        const isMissed = path !== patchPath && tryLstat(path)?.isFile && baseline?.has(name) === false;
        if (isMissed) agent.warn(`The patch leaves out ${name}: it is ignored`);
      }
      const { writePatch } = await import("./patch_file.ts");
      writePatch({ path: patchPath, root, differences, spool: baseline?.spool, agent });
      return { changes };
    } catch (error) {
      return { changes, problem: `The patch could not be written to ${patchPath}: ${messageOf(error)}` };
    }
  }

  async #open(): Promise<Baseline> {
    const { agent, logFile, checkpoint } = this.#options;
    return this.#baseline ??= new (await import("./baseline.ts")).Baseline({
      root: agent.workingDirectory,
      files: agent.files,
      keepContents: this.#patchPath !== undefined,
      ownFiles: logFile ? [logFile] : [],
      checkpoint,
    });
  }
}

/** The checkout may hold a symlink under the patch's name, or under its folder's, that leads anywhere. */
function patchPathOf(path: string, workspace: string): string {
  const real = join(resolveLinks(dirname(path)), basename(path));
  if (isWithin(path, workspace) && !isWithin(real, workspace)) {
    throw invalidInput(`output.patch: a symlink leads ${path} out of the workspace`);
  }
  const info = tryLstat(real);
  if (info && !info.isFile && !(info.isSymlink && isWithin(real, workspace))) {
    throw invalidInput(`output.patch: ${path} is not a regular file`);
  }
  return real;
}
