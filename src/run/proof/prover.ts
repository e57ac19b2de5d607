import { basename, join, relative, sep } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { CommandReport } from "../../host/operator_commands.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { isUndecodable } from "../../os/undecodable_names.ts";
import type { ChangeLog } from "../changes/change_log.ts";
import { contentsOfFile, isSameContents } from "../changes/contents.ts";
import { type CheckedOut, type FileVersion, isSameVersion } from "../changes/stores/tree_store.ts";
import { commandFault, type Fault, listPaths } from "../checks/fault.ts";
import type { ProofArea } from "./areas.ts";
import { findRunnerChanges } from "./runner_changes.ts";
import { type Replacement, withReplaced } from "./set_aside.ts";
import { isReadBySetup } from "./setup_inputs.ts";
import type { UncarriedChange } from "./uncarried.ts";

export type ProverOptions = {
  agent: Agentao;
  log: ChangeLog;
  areas: readonly ProofArea[];
  /** What the model has changed that no patch carries. */
  uncarried: readonly UncarriedChange[];
  /** Without a patch, the workspace itself is the result, and the checks run on it as it is. */
  givesPatch: boolean;
  setup: readonly string[];
  commands: readonly string[];
  protect: readonly string[];
  run(stage: "setup" | "verify"): Promise<CommandReport[]>;
  signal: AbortSignal;
};

/** `reports` are those of the run that decided. `ranSetup` says that some of what has changed is setup's doing. */
export type Verdict = { reports: CommandReport[]; fault?: Fault; ranSetup: boolean };

/** A state of the workspace to run the checks in. */
type Trial = { replacements: Replacement[]; runsSetup?: boolean };

type TrialResult = {
  reports: CommandReport[];
  failed?: CommandReport;
  isSetupAtFault?: boolean;
  notRemade: UncarriedChange[];
};

/**
 * Decides whether the base, with the patch and setup, passes the checks. It works in place, so that absolute paths stay
 * valid: whatever a fresh checkout would lack is put aside while the checks run. Usually that is nothing, and one run decides.
 */
export class Prover {
  readonly #options: ProverOptions;
  #ranSetup = false;

  constructor(options: ProverOptions) {
    this.#options = options;
  }

  async prove(): Promise<Verdict> {
    const { trial, reports, fault } = await this.#decide();
    return { reports, fault: fault ?? await this.#checkRunnerFiles(trial), ranSetup: this.#ranSetup };
  }

  async #decide(): Promise<{ trial: Trial; reports: CommandReport[]; fault?: Fault }> {
    const { givesPatch, uncarried, setup } = this.#options;
    const asItIs: Trial = { replacements: [] };
    const first = !givesPatch ? asItIs : this.#needsSetup() ? await this.#rebuilt() : await this.#cleaned();
    const result = await this.#run(first);
    const { reports, failed } = result;
    if (!failed && (!givesPatch || first.runsSetup || result.notRemade.length === 0)) return { trial: first, reports };

    // Either the checks fail, or they pass beside an ignored folder that is not as a fresh checkout would have it.
    if (failed) {
      const differs = first.runsSetup ||
        first.replacements.some(({ folder, path }) => !this.#isOwnScratch(folder, path));
      const plain = differs ? await this.#run(asItIs) : result;
      if (plain.failed) return { trial: asItIs, reports: plain.reports, fault: commandFault(plain.failed) };
    }
    const canDiffer = setup.length > 0 || uncarried.some(({ path, root, isCache }) => path !== root && !isCache);
    const last = first.runsSetup || !canDiffer ? first : await this.#rebuilt();
    const final = last === first ? result : await this.#run(last);
    return { trial: last, reports: final.reports, fault: final.failed && this.#outsidePatch(first, final) };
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
  async #rebuilt(): Promise<Trial> {
    const { agent, uncarried, log, setup } = this.#options;
    const aside = [
      ...uncarried.map(({ folder, path, root, isCache }) => this.#clearing(folder, isCache ? path : root)),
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

  async #checkRunnerFiles(passed: Trial): Promise<Fault | undefined> {
    const { agent, protect } = this.#options;
    if (protect.length === 0) return undefined;
    const suspects = await findRunnerChanges(this.#options);
    if (suspects.size === 0) return undefined;
    const { workingDirectory } = agent;
    const without = [...suspects].map(([path, replacement]) => ({
      ...this.#clearing(workingDirectory, path),
      replacement,
    }));
    const others = passed.replacements.filter(({ folder, path }) => folder !== workingDirectory || !suspects.has(path));
    const { failed } = await this.#run({ ...passed, replacements: [...others, ...without] });
    const [example] = suspects.keys();
    return failed && {
      reason: "checks_changed",
      summary: `the checks pass only with a change to how they are run: ${listPaths([...suspects.keys()])}`,
      detail: `Without that change, "${failed.command}" ${failed.ending}:\n${failed.output}`,
      advice: `If that change is wanted, add "!${example}" to verify.protect`,
    };
  }

  #run({ replacements, runsSetup }: Trial): Promise<TrialResult> {
    const { agent, uncarried, run } = this.#options;
    const firstFailure = (reports: CommandReport[]) => reports.find(({ exitCode }) => exitCode !== 0);
    return withReplaced(replacements, agent.surroundings, async () => {
      this.#ranSetup ||= runsSetup === true;
      const failedSetup = runsSetup ? firstFailure(await run("setup")) : undefined;
      if (failedSetup) return { reports: [], failed: failedSetup, isSetupAtFault: true, notRemade: [] };
      const reports = await run("verify");
      // A file that the checks write themselves is their own output. Any other is missed by whatever reads its folder.
      const notRemade = uncarried.filter(({ folder, path, root, kind, isCache }) =>
        kind !== "added" && path !== root && !isCache && !tryLstat(join(folder, path))
      );
      return { reports, failed: firstFailure(reports), notRemade };
    });
  }

  #outsidePatch({ replacements }: Trial, { failed, isSetupAtFault }: TrialResult): Fault {
    const { agent: { workingDirectory }, uncarried, setup } = this.#options;
    const telling = uncarried.some(({ isCache }) => !isCache) ? uncarried.filter(({ isCache }) => !isCache) : uncarried;
    const places = (telling.length > 0 || setup.length > 0 ? telling : replacements).map(({ folder, path }) =>
      join(folder, path)
    );
    const paths = places.map((path) =>
      isWithin(path, workingDirectory) ? relative(workingDirectory, path).replaceAll(sep, "/") : path
    );
    const step = `${isSetupAtFault ? "the setup command " : ""}"${failed!.command}" ${failed!.ending}`;
    return {
      reason: "outside_patch",
      summary: `the checks pass only through something that the patch does not carry${
        paths.length > 0 ? `: ${listPaths(paths)}` : ""
      }`,
      detail: `As on a fresh checkout with the patch, ${step}:\n${failed!.output}\n` +
        "Only files that git tracks or would add are delivered. Undo your changes to others, and make the change in those.",
      advice:
        "If such files have to change, give the spec a setup that rebuilds them, or list them under changes.ignore",
    };
  }

  #clearing(folder: string, path: string): Replacement {
    const { areas } = this.#options;
    return { folder, path, asideIn: (areas.find((area) => area.folder === folder) ?? areas[0]!).asideIn };
  }

  /** What we and the toolchains keep in the temp folder in almost every run. It is no reason to run failed checks again. */
  #isOwnScratch(folder: string, path: string): boolean {
    return folder === this.#options.agent.tempDirectory &&
      (/^(cache|tool-outputs|node-compile-cache)(\/|$)/.test(path) || /^background-.*\.log$/.test(basename(path)));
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
