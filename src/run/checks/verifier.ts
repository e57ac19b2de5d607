import { headAndTail } from "../../base/text.ts";
import { AgentaoError } from "../../core/errors.ts";
import type { Ending, Extension, GovernedCall } from "../../core/extension.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { CommandReport } from "../../host/operator_commands.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import type { Checkpoint } from "../changes/checkpoint.ts";
import type { ChangeTracker } from "../changes/tracker.ts";
import type { Proof, Verification } from "../envelope.ts";
import type { Workspace } from "../proof/workspace.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { checkLimits, describeLimits } from "./change_limits.ts";
import { commandFault, type Fault, listPaths } from "./fault.ts";
import type { ProtectedFiles } from "./protected_files.ts";

export type VerifierOptions = {
  agent: Agentao;
  spec: ResolvedSpec;
  tracker: ChangeTracker;
  /** Present if the spec has `verify`. */
  workspace?: Workspace;
  checkpoint?: Checkpoint;
  /** False where nobody could answer one more question, as in an older recording. */
  mayAskAgain(): boolean;
};

const DEFAULT_ATTEMPTS = 3;
const MAX_ERROR_DETAIL_CHARS = 2_000;

const NOTHING_CHANGED = "The checks pass, but you have changed no file. If the task needs a change, make it. " +
  "If you cannot do the task, call give_up. If nothing was needed, give your final answer again.";

/** Accepts the model's word that it has finished only if the change keeps its limits, fits a patch, and passes the checks. */
export class Verifier implements Extension {
  /** The commands of the last attempt. Absent until there has been one. */
  verification: Verification[] | undefined;
  /** Present once the base, with the patch and setup, is known to pass. */
  proof: Proof | undefined;
  /** The command that failed before any change. The model gets it with its task. */
  failedBefore: CommandReport | undefined;
  readonly #options: VerifierOptions;
  #protectedFiles: ProtectedFiles | undefined;
  #attempts = 0;
  #hasAskedAgain = false;
  /** The last attempt passed, and nothing has been written since. */
  #hasPassed = false;

  constructor(options: VerifierOptions) {
    this.#options = options;
  }

  /** Runs the checks first, if the spec asks for that, and says whether there is anything to do. */
  async checkBefore(signal: AbortSignal): Promise<boolean> {
    const { spec: { verify }, workspace } = this.#options;
    const reports = verify?.before && await workspace!.runChecksFirst(signal);
    if (!reports) return true;
    const failed = this.failedBefore = reports.find(({ exitCode }) => exitCode !== 0);
    if (verify.before === "fail" ? failed : !failed) return true;
    this.#report(reports);
    if (!failed) {
      await this.#establishProof(signal);
      return false;
    }
    const { summary, detail } = commandFault(failed);
    const message = `The checks fail before any change, and verify.before says that they must pass: ${summary}\n${
      headAndTail(detail, MAX_ERROR_DETAIL_CHARS)
    }`;
    throw new AgentaoError({ type: "baseline_failed", message: message.trimEnd() });
  }

  async beforeTurn({ signal }: { signal: AbortSignal }): Promise<string> {
    const { agent, spec: { verify, changes }, tracker, workspace, checkpoint } = this.#options;
    // This goes on while the model thinks. If it fails now, it is tried again where that can be reported.
    if (workspace) workspace.prepareForWrites(signal).catch(() => {});
    else if (this.#mayWrite && findCheckout(agent.workingDirectory)) tracker.watch([], signal).catch(() => {});
    const lines = verify
      ? ["When you finish, these commands check your work and must succeed:", ...verify.commands]
      : [];
    if (verify?.protect.length) {
      const { ProtectedFiles } = await import("./protected_files.ts");
      this.#protectedFiles = await ProtectedFiles.watch(agent, verify.protect, { checkpoint, signal });
      lines.push(`Do not change, add or delete anything under: ${verify.protect.join(", ")}`);
    }
    const failure = this.failedBefore && commandFault(this.failedBefore);
    return [
      ...lines,
      ...describeLimits(changes ?? {}),
      ...failure ? [`The checks fail now: ${failure.summary}`, failure.detail] : [],
    ].join("\n");
  }

  async beforeTool({ harmless, signal }: GovernedCall): Promise<void> {
    if (harmless) return;
    this.#hasPassed = false;
    await this.#options.workspace?.prepareForWrites(signal);
  }

  async beforeEnding({ failure, signal }: Ending): Promise<string | undefined> {
    if (failure || this.#hasPassed) return;
    this.proof = undefined;
    const fault = await this.#attempt(signal);
    if (fault) return this.#reject(fault);
    this.#hasPassed = true;
    await this.#establishProof(signal);
    const { spec, tracker, mayAskAgain } = this.#options;
    const isIdle = spec.verify && tracker.work.length === 0 && this.#mayWrite;
    if (!isIdle || this.#hasAskedAgain || !mayAskAgain()) return;
    this.#hasAskedAgain = true;
    return NOTHING_CHANGED;
  }

  /** Call it once nothing of the run's can still write. */
  async finish(signal: AbortSignal): Promise<void> {
    await this.#protectedFiles?.release(signal);
    await this.#options.workspace?.finish({ isProved: this.#hasPassed }, signal);
  }

  get #mayWrite(): boolean {
    return !["read-only", "plan"].includes(this.#options.agent.permissionMode);
  }

  #reject({ reason, summary, detail, advice }: Fault): string {
    const { attempts = DEFAULT_ATTEMPTS } = this.#options.spec.verify ?? {};
    const heading = `Verification failed (attempt ${++this.#attempts} of ${attempts}): ${summary}`;
    if (this.#attempts < attempts) {
      return [heading, detail, "Fix the cause, then finish again."].filter(Boolean).join("\n");
    }
    const message = [heading, headAndTail(detail, MAX_ERROR_DETAIL_CHARS), advice].filter(Boolean).join("\n").trimEnd();
    throw new AgentaoError(
      reason === "incomplete_patch" ? { type: reason, message } : { type: "verification_failed", reason, message },
    );
  }

  async #attempt(signal: AbortSignal): Promise<Fault | undefined> {
    const { agent, tracker, workspace } = this.#options;
    if (workspace) this.verification = [];
    // A background process could change a file after we have looked, and change it back before we look again.
    await agent.endProcesses();
    // Hooks and MCP servers can write without a call that says so.
    if (workspace) await workspace.prepareForWrites(signal).then(() => tracker.expectChanges());
    await tracker.record("model", signal);
    const fault = await this.#checkProtected(signal) ?? await this.#checkChange(signal);
    if (fault || !workspace) return fault;

    const first = await workspace.prove({ keepsRewrites: true }, signal);
    this.#report(first.reports);
    const firstFault = await this.#checkProtected(signal) ?? first.fault;
    if (firstFault || first.rewritten.length === 0) return firstFault;

    // A formatter among the checks changes the work, and what is delivered has to be what passed.
    const changeFault = await this.#checkChange(signal);
    if (changeFault) return changeFault;
    const second = await workspace.prove({ keepsRewrites: false }, signal);
    this.#report(second.reports);
    const cause = `, after the checks themselves had changed ${listPaths(first.rewritten)}`;
    return await this.#checkProtected(signal) ??
      (second.fault && { ...second.fault, summary: second.fault.summary + cause });
  }

  async #checkProtected(signal: AbortSignal): Promise<Fault | undefined> {
    return await this.#protectedFiles?.check(signal);
  }

  async #checkChange(signal: AbortSignal): Promise<Fault | undefined> {
    const { agent, tracker, spec: { changes = {}, output } } = this.#options;
    const paths = tracker.work.map(({ path }) => path);
    const needsPatch = paths.length > 0 && (output.patch !== undefined || changes.max_lines !== undefined);
    const patch = needsPatch ? await (await tracker.watch([], signal)).patch(signal) : undefined;
    const omitted = output.patch ? patch?.omissions.map(({ path, reason }) => `${path}: ${reason}`) ?? [] : [];
    return checkLimits(changes, agent.workingDirectory, paths, patch) ?? (omitted.length === 0 ? undefined : {
      reason: "incomplete_patch",
      summary: "a change cannot go into the patch",
      detail: listPaths(omitted, "\n"),
      advice: "If such a file is no part of the work, list it under changes.ignore",
    });
  }

  async #establishProof(signal: AbortSignal): Promise<void> {
    const { agent, spec, tracker } = this.#options;
    if (!spec.verify || !spec.output.patch) return;
    const log = await tracker.watch("all", signal);
    if (await log.store.beganDirty(log.work)) {
      agent.warn(
        "The workspace had uncommitted changes, so the patch and the proof count from those, not from the commit alone",
      );
    }
    this.proof = { base: log.facts.commit, patch_sha256: (await log.patch(signal)).sha256, before: log.facts.before };
  }

  #report(reports: readonly CommandReport[]): void {
    this.verification = reports.map(({ command, exitCode, durationMs }) => ({
      command: this.#options.agent.mask(command),
      exit_code: exitCode,
      duration_ms: durationMs,
    }));
  }
}
