import { join } from "node:path";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { isUndecodable } from "../../os/undecodable_names.ts";
import { contentsOfFile, isSameContents } from "../changes/contents.ts";
import { type CheckedOut, type FileVersion, isSameVersion } from "../changes/stores/tree_store.ts";
import { isUsualScratch } from "./areas.ts";
import type { Replacement } from "./set_aside.ts";
import { isReadBySetup } from "./setup_inputs.ts";
import type { UncarriedChange } from "./uncarried.ts";

import type { ProverOptions } from "./prover.ts";

/** A state of the workspace to run the checks in. */
export type Trial = { replacements: Replacement[]; runsSetup?: boolean };

export const AS_IT_IS: Trial = { replacements: [] };

/** Works out what to put aside and to replace, so that the workspace is as a fresh checkout with the patch would be. */
export class Trials {
  readonly #options: ProverOptions;

  constructor(options: ProverOptions) {
    this.#options = options;
  }

  /** The cheapest trial that can prove the patch. */
  first(): Promise<Trial> {
    return this.#needsSetup() ? this.rebuilt() : this.#cleaned();
  }

  /** A trial with other versions of these files of the workspace, or without those that have none. */
  replacing(trial: Trial, files: ReadonlyMap<string, CheckedOut | undefined>): Trial {
    const { workingDirectory } = this.#options.agent;
    const others = trial.replacements.filter(({ folder, path }) => folder !== workingDirectory || !files.has(path));
    const replaced = [...files].map(([path, replacement]) => ({
      ...this.#clearing(workingDirectory, path),
      replacement,
    }));
    return { ...trial, replacements: [...others, ...replaced] };
  }

  /** A trial without what earlier ones left. They may have built it from the very files that this one does without. */
  async afresh(trial: Trial): Promise<Trial> {
    const { uncarried, findUncarried } = this.#options;
    const placeOf = ({ folder, path }: UncarriedChange) => join(folder, path);
    const changedByModel = new Set(uncarried.map(placeOf));
    const leftovers = (await findUncarried())
      .filter((change) => !changedByModel.has(placeOf(change)) && !this.#isOwnScratch(change.folder, change.path))
      .map(({ folder, path, root, isCache }) => this.#clearing(folder, trial.runsSetup && !isCache ? root : path));
    return { ...trial, replacements: [...leftovers, ...trial.replacements] };
  }

  /** Whether checks that fail in this trial might pass in the workspace as it is. */
  differsFromWorkspace({ runsSetup, replacements }: Trial): boolean {
    return runsSetup || replacements.some(({ folder, path }) => !this.#isOwnScratch(folder, path));
  }

  /** Setup has to run again if its result could differ on the patched tree, or if the model has changed that result. */
  #needsSetup(): boolean {
    const { setup, log, uncarried } = this.#options;
    if (setup.length === 0) return false;
    return uncarried.some(({ kind, isCache }) => kind !== "added" && !isCache) ||
      log.ledger.entries.values().some(({ isShared }) => isShared) ||
      log.work.some(({ path }) => log.facts.setupBuilds || isReadBySetup(path, setup));
  }

  /** The workspace without the uncarried files that the model has changed, and with its own as a checkout would write them. */
  async #cleaned(): Promise<Trial> {
    const aside = this.#options.uncarried.map(({ folder, path }) => this.#clearing(folder, path));
    return { replacements: [...aside, ...await this.#asCheckedOut("checks")] };
  }

  /** The same without the whole of each ignored folder that was changed, or that setup made. Setup then runs again. */
  async rebuilt(): Promise<Trial> {
    const { agent, uncarried, log, setup, madeBySetup } = this.#options;
    const aside = [
      ...uncarried.map(({ folder, path, root, isCache }) => this.#clearing(folder, isCache ? path : root)),
      ...madeBySetup.map(({ folder, path }) => this.#clearing(folder, path)),
      ...(log.facts.setupRoots ?? []).map((root) => this.#clearing(agent.workingDirectory, root)),
    ];
    const runsSetup = setup.length > 0;
    return { replacements: [...aside, ...await this.#asCheckedOut(runsSetup ? "anyone" : "checks")], runsSetup };
  }

  /** What to replace so that the model's files, and those that the checks or `anyone` altered, are as the patch gives them. */
  async #asCheckedOut(undone: "checks" | "anyone"): Promise<Replacement[]> {
    const { agent: { workingDirectory }, log, signal } = this.#options;
    const wanted = new Map<string, FileVersion | undefined>([...log.rewritten].map((path) => [path, undefined]));
    const removed: string[] = [];
    for (const [path, { base, patched, current, alteredBy }] of log.ledger.entries) {
      wanted.delete(path);
      if (isSameVersion(patched, current)) {
        if (patched && (log.rewritten.has(path) || !isSameVersion(base, patched))) wanted.set(path, undefined);
      } else if (undone === "anyone" || alteredBy === "checks") {
        if (patched) wanted.set(path, patched);
        else removed.push(path);
      }
    }
    const replaced = [...await log.store.checkOut(wanted, signal)]
      .filter(([path, file]) =>
        !isUndecodable(path) && !log.isOwnOutput(path) && !isOnDisk(join(workingDirectory, path), file)
      );
    return [
      ...removed.map((path) => this.#clearing(workingDirectory, path)),
      ...replaced.map(([path, replacement]) => ({ ...this.#clearing(workingDirectory, path), replacement })),
    ];
  }

  #clearing(folder: string, path: string): Replacement {
    const { areas } = this.#options;
    return { folder, path, asideIn: (areas.find((area) => area.folder === folder) ?? areas[0]!).asideIn };
  }

  #isOwnScratch(folder: string, path: string): boolean {
    return folder === this.#options.agent.tempDirectory && isUsualScratch(path);
  }
}

function isOnDisk(path: string, { contents, permissions }: CheckedOut): boolean {
  const info = tryLstat(path);
  // The group's and the others' rights come from the umask, and are no part of the work.
  const ownersRights = (mode: number | null | undefined) => mode ? mode & 0o700 : undefined;
  const hasSameRights = info?.isSymlink
    ? permissions === undefined
    : info?.mode === null || ownersRights(info?.mode) === ownersRights(permissions);
  return hasSameRights && unlessFailing(() => isSameContents(contentsOfFile(path), contents)) === true;
}
