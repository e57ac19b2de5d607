import type { Environment } from "../../base/json.ts";
import { headAndTail } from "../../base/text.ts";
import { AgentaoError } from "../../core/errors.ts";
import type { Ending, Extension } from "../../core/extension.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { Checkpoint } from "../changes/checkpoint.ts";
import type { ProtectedFiles } from "../changes/protected_files.ts";
import type { Verification } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";

export type VerifierOptions = NonNullable<ResolvedSpec["verify"]> & {
  agent: Agentao;
  env: Environment;
  checkpoint?: Checkpoint;
  /** Has to be done before the commands run, since they can change files too. It does its work once. */
  beforeCommands(signal: AbortSignal): Promise<void>;
};

/** What failed in an attempt. `summary` is one line. */
type Fault = { reason: "protected_files" | "command_failed"; summary: string; detail: string };

const MAX_ERROR_DETAIL_CHARS = 2_000;

/** Accepts the model's word that it has finished only if the operator's commands agree. */
export class Verifier implements Extension {
  /** The commands of the last attempt. Absent until there has been one. */
  verification: Verification[] | undefined;
  readonly #options: VerifierOptions;
  #protectedFiles: ProtectedFiles | undefined;
  #attempts = 0;

  constructor(options: VerifierOptions) {
    this.#options = options;
  }

  async beforeTurn({ signal }: { signal: AbortSignal }): Promise<string> {
    const { agent, commands, protect, checkpoint, beforeCommands } = this.#options;
    // It can go on while the model thinks. If it fails now, it is tried again where that can be reported.
    beforeCommands(signal).catch(() => {});
    const lines = ["When you finish, these commands check your work and must succeed:", ...commands];
    if (protect.length === 0) return lines.join("\n");
    const { ProtectedFiles } = await import("../changes/protected_files.ts");
    this.#protectedFiles = await ProtectedFiles.watch(agent, protect, { checkpoint, signal });
    return [...lines, `Do not change, add or delete anything under: ${protect.join(", ")}`].join("\n");
  }

  async beforeEnding({ failure, signal }: Ending): Promise<string | undefined> {
    if (failure) return;
    const { attempts } = this.#options;
    const fault = await this.#attempt(signal);
    if (!fault) return;
    const count = `attempt ${++this.#attempts} of ${attempts}`;
    if (this.#attempts < attempts) {
      return `Verification failed (${count}): ${fault.summary}\n${fault.detail}\nFix the cause, then finish again.`;
    }
    throw new AgentaoError({
      type: "verification_failed",
      reason: fault.reason,
      message: `Verification failed (${count}): ${fault.summary}\n${headAndTail(fault.detail, MAX_ERROR_DETAIL_CHARS)}`
        .trimEnd(),
    });
  }

  /** Call it once nothing of the run's can still write. */
  async finish(): Promise<void> {
    await this.#protectedFiles?.release();
  }

  async #attempt(signal: AbortSignal): Promise<Fault | undefined> {
    const { agent, commands, env, timeoutMs, beforeCommands } = this.#options;
    this.verification = [];
    // A background process could change a protected file after we have looked, and change it back before we look again.
    await agent.endProcesses();
    const breach = await this.#breach(signal);
    if (breach) return breach;

    await beforeCommands(signal);
    const reports = await agent.runCommands({ stage: "verify", commands, env, timeoutMs, signal });
    this.verification = reports.map(({ command, exitCode, durationMs }) => ({
      command: agent.mask(command),
      exit_code: exitCode,
      duration_ms: durationMs,
    }));
    const failed = reports.find(({ exitCode }) => exitCode !== 0);
    return await this.#breach(signal) ??
      (failed && { reason: "command_failed", summary: `"${failed.command}" ${failed.ending}`, detail: failed.output });
  }

  async #breach(signal: AbortSignal): Promise<Fault | undefined> {
    const detail = (await this.#protectedFiles?.breaches(signal))?.join("\n");
    return detail ? { reason: "protected_files", summary: "protected files are not as they were", detail } : undefined;
  }
}
