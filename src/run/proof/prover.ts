import { join } from "node:path";
import type { Agentao } from "../../host/agentao.ts";
import type { CommandReport } from "../../host/operator_commands.ts";
import { tryLstat } from "../../os/files.ts";
import type { ChangeLog } from "../changes/change_log.ts";
import { commandFault, type Fault, listPaths } from "../checks/fault.ts";
import type { ProofArea } from "./areas.ts";
import { outsidePatch } from "./outside_patch.ts";
import { findRunnerChanges } from "./runner_changes.ts";
import { withReplaced } from "./set_aside.ts";
import { AS_IT_IS, type Trial, Trials } from "./trials.ts";
import type { UncarriedChange } from "./uncarried.ts";

export type ProverOptions = {
  agent: Agentao;
  log: ChangeLog;
  areas: readonly ProofArea[];
  /** What the model has changed that no patch carries. */
  uncarried: readonly UncarriedChange[];
  /** The same as it is now, and so with what the checks have left since. */
  findUncarried(): Promise<UncarriedChange[]>;
  /** What setup has made in the areas other than the workspace. */
  madeBySetup: readonly { folder: string; path: string }[];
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

type Decision = { trial: Trial; reports: CommandReport[]; fault?: Fault };

export type TrialResult = {
  reports: CommandReport[];
  failed?: CommandReport;
  isSetupAtFault?: boolean;
  /** Files that the model changed, that were put aside, and that the checks did not write anew. */
  notRemade: UncarriedChange[];
};

/**
 * Decides whether the base, with the patch and setup, passes the checks. It works in place, so that absolute paths stay
 * valid: whatever a fresh checkout would lack is put aside while the checks run. Usually that is nothing, and one run decides.
 */
export class Prover {
  readonly #options: ProverOptions;
  readonly #trials: Trials;
  #ranSetup = false;

  constructor(options: ProverOptions) {
    this.#options = options;
    this.#trials = new Trials(options);
  }

  async prove(): Promise<Verdict> {
    const { trial, reports, fault } = await this.#decide();
    return { reports, fault: fault ?? await this.#checkRunnerFiles(trial), ranSetup: this.#ranSetup };
  }

  async #decide(): Promise<Decision> {
    const { givesPatch, uncarried, setup } = this.#options;
    const first = givesPatch ? await this.#trials.first() : AS_IT_IS;
    const result = await this.#run(first);
    const { reports, failed } = result;
    // Checks that pass beside an ignored folder which lacks some of its files have proved nothing yet.
    const isLikeFreshCheckout = first.runsSetup || result.notRemade.length === 0;
    if (!failed && (!givesPatch || isLikeFreshCheckout)) return { trial: first, reports };

    if (failed) {
      const plain = this.#trials.differsFromWorkspace(first) ? await this.#run(AS_IT_IS) : result;
      if (plain.failed) return { trial: AS_IT_IS, reports: plain.reports, fault: commandFault(plain.failed) };
    }

    const hasChangedPartOfFolder = uncarried.some(({ path, root, isCache }) => path !== root && !isCache);
    const canRebuild = !first.runsSetup && (setup.length > 0 || hasChangedPartOfFolder);
    const last = canRebuild ? await this.#trials.rebuilt() : first;
    const final = canRebuild ? await this.#run(await this.#trials.afresh(last)) : result;
    return { trial: last, reports: final.reports, fault: final.failed && outsidePatch(this.#options, first, final) };
  }

  async #checkRunnerFiles(passed: Trial): Promise<Fault | undefined> {
    const { protect } = this.#options;
    if (protect.length === 0) return undefined;
    const suspects = await findRunnerChanges(this.#options);
    if (suspects.size === 0) return undefined;
    const { failed } = await this.#run(await this.#trials.afresh(this.#trials.replacing(passed, suspects)));
    const [example] = suspects.keys();
    return failed && {
      reason: "checks_changed",
      summary: `the checks pass only with a change to how they are run: ${listPaths([...suspects.keys()])}`,
      detail: `Without that change, "${failed.command}" ${failed.ending}:\n${failed.output}`,
      advice: `If that change is wanted, add "!${example}" to verify.protect`,
    };
  }

  #run({ replacements, runsSetup }: Trial): Promise<TrialResult> {
    const { agent, uncarried, run, signal } = this.#options;
    const firstFailure = (reports: CommandReport[]) => reports.find(({ exitCode }) => exitCode !== 0);
    return withReplaced(replacements, { host: agent, signal }, async () => {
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
}
