import type { Environment } from "../base/json.ts";
import { withoutTestNoise } from "../base/test_output.ts";
import { headAndTail } from "../base/text.ts";
import { capturedText } from "../os/process/output_capture.ts";
import type { Permissions } from "./permissions.ts";
import type { ResolvedOptions } from "./resolve_options.ts";

/** Commands of the operator's own. They run in the sandbox, but policy does not judge them. */
export type OperatorCommands = {
  /**
   * `setup` may write to the workspace and use the network in any mode. `verify` has the agent's own rights, and so has
   * `user`, which is for a command that a person typed.
   */
  stage: "setup" | "verify" | "user";
  commands: readonly string[];
  env?: Environment;
  /** The limit on each command. */
  timeoutMs?: number;
  /** Gets the output while a command runs, masked. If it comes too fast, this gets only a part. */
  onOutput?(chunk: string): void;
  signal?: AbortSignal;
};

/** How one of the operator's commands ended. `output` is masked, and cut to the size of a tool result. */
export type CommandReport = {
  command: string;
  /** Null if a signal or the time limit ended it. */
  exitCode: number | null;
  /** In words, such as `exited with 1`. */
  ending: string;
  durationMs: number;
  output: string;
};

/** Runs the commands in order until one fails, in a sandbox of their own that ends with them. */
export async function runOperatorCommands(
  resolved: ResolvedOptions,
  permissions: Permissions,
  request: OperatorCommands,
): Promise<CommandReport[]> {
  const { stage, env, timeoutMs, signal } = request;
  const { maxResultChars } = resolved.window;
  const sandbox = permissions.operatorSandbox(stage === "setup" ? "setup" : "verify");
  const reports: CommandReport[] = [];
  try {
    for (const command of request.commands) {
      const startedAt = performance.now();
      const cwd = resolved.workingDirectory;
      const live = resolved.redactor.stream();
      const onOutput = request.onOutput && ((chunk: string) => request.onOutput!(live.push(chunk)));
      const shell = resolved.options.shell ?? sandbox.shell;
      const ended = await shell.run({ command, cwd, env, timeoutMs, onOutput, signal });
      request.onOutput?.(live.flush());
      const printed = [
        ...[ended.stdout, ended.stderr].map((stream) => capturedText(stream).trimEnd()),
        ...ended.notes ?? [],
      ].filter(Boolean).join("\n");
      const durationMs = Math.round(performance.now() - startedAt);
      const timedOut = ended.timedOut !== undefined;
      // A command that catches the signal and exits 0 has still not finished.
      const exitCode = timedOut ? null : ended.exitCode;
      const masked = resolved.redactor.mask(printed);
      const isFailedCheck = stage === "verify" && exitCode !== 0;
      const output = headAndTail(isFailedCheck ? withoutTestNoise(masked) : masked, maxResultChars);
      const ending = timedOut
        ? `had not ended after ${(timeoutMs ?? durationMs) / 1000} s`
        : exitCode === null
        ? `was ended by ${ended.signal}`
        : `exited with ${exitCode}`;
      reports.push({ command, exitCode, ending, durationMs, output });
      resolved.events.emit({
        type: "command_completed",
        stage,
        command,
        exit_code: exitCode,
        duration_ms: durationMs,
        output,
      });
      if (exitCode !== 0) break;
    }
  } finally {
    await sandbox.close();
  }
  return reports;
}
