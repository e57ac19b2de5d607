import { asDisplayed } from "../../base/text.ts";
import type { CapturedOutput, ProcessResult } from "../../core/ports/capabilities.ts";
import type { ToolContext, ToolOutput } from "../../core/tool.ts";
import { capturedText } from "../../os/process/output_capture.ts";
import type { BackgroundJobs, ShellArguments } from "../built_in.ts";
import { assertFolder } from "../files/assertions.ts";
import { cutPoint } from "../output.ts";
import { isRunToRead } from "./purpose.ts";

/** More than the model is shown: the rest of a long result is saved to a file, so the command need not run again. */
export const MAX_STREAM_BYTES = 512 * 1024;
const MAX_TIMEOUT_SECONDS = 3600;
const SLEEPS = /(?:^|[\s;&|(])sleep\s+[\d.]/;

export async function runCommand(
  args: ShellArguments,
  jobs: BackgroundJobs,
  context: ToolContext,
): Promise<ToolOutput> {
  const { command, working_directory } = args;
  const { shell, signal } = context;
  if (command.trim() === "") throw new Error("command is empty.");
  if (args.timeout <= 0) {
    throw new Error("timeout must be above 0. It is the number of seconds without output to allow.");
  }
  const cwd = context.resolvePath(working_directory || ".");
  if (cwd !== context.workingDirectory) assertFolder(await context.files.stat(cwd), cwd);

  if (args.is_background) {
    const { pid, logPath, isKept } = await shell.runBackground({ command, cwd, signal });
    jobs.set(pid, { logPath, shownBytes: 0 });
    const output = logPath ? ` Its output goes to ${logPath}` : "";
    const lifetime = isKept ? "It keeps running after this session." : "It ends with this session.";
    return { text: `Started in the background.\nPID: ${pid}\nPGID: ${pid}\n${lifetime}${output}` };
  }
  const timeout = timeoutSeconds(args.timeout);
  const result = await shell.run({
    command,
    cwd,
    signal,
    idleTimeoutMs: Math.ceil(timeout * 1000),
    maxOutputBytes: MAX_STREAM_BYTES,
    onOutput: (chunk) => context.progress(chunk),
  });
  const failed = result.exitCode !== 0 || result.timedOut !== undefined;
  return {
    text: report(result, timeout),
    failed,
    isLog: !failed && !await isRunToRead(command),
    waited: SLEEPS.test(command),
  };
}

/** Models that were trained on other tools give milliseconds, which show as whole thousands beyond the limit. */
export function timeoutSeconds(timeout: number): number {
  const isMilliseconds = timeout > MAX_TIMEOUT_SECONDS && timeout % 1000 === 0;
  return Math.min(isMilliseconds ? timeout / 1000 : timeout, MAX_TIMEOUT_SECONDS);
}

/** The exit status and the notes come last, because the end of a long result is the part that is never cut. */
function report(result: ProcessResult, timeout: number): string {
  const { stdout, stderr, timedOut, exitCode } = result;
  const dropped = withCleanCuts(stdout).droppedBytes + withCleanCuts(stderr).droppedBytes;
  return [
    formatOutput("STDOUT", stdout),
    formatOutput("STDERR", stderr),
    dropped > 0 && `[${dropped} bytes of output were dropped. To get them, redirect it to a file and search that.]`,
    timedOut ? describeTimeout(timedOut, timeout) : exitCode !== 0 && describeExit(result),
    /apply_?patch: (?:command )?not found/.test(stderr.head) &&
    "The patch was not applied. apply_patch works only as a whole command, with nothing after its here-document.",
    ...result.notes ?? [],
  ].filter(Boolean).join("\n\n") || "Command completed with no output.";
}

function describeTimeout(limit: ProcessResult["timedOut"], timeout: number): string {
  if (limit !== "idle") return "Timed out, and was ended.";
  return `Timed out after ${timeout} s without output, and was ended. Raise timeout, or use is_background.`;
}

export function describeExit({ exitCode, signal }: Pick<ProcessResult, "exitCode" | "signal">): string {
  return exitCode === null ? `Signal: ${signal}` : `Exit code: ${exitCode}`;
}

/** Moves the edges of the dropped part out of any word, since half a secret would not be masked. */
function withCleanCuts(output: CapturedOutput): CapturedOutput {
  if (output.droppedBytes === 0) return output;
  const { head, tail, droppedBytes } = output;
  const [end, start] = [cutPoint(head, head.length - 1, -1), cutPoint(tail, 1, 1)];
  const trimmed = new TextEncoder().encode(head.slice(end) + tail.slice(0, start));
  return { head: head.slice(0, end), tail: tail.slice(start), droppedBytes: droppedBytes + trimmed.length };
}

export function formatOutput(label: string, output: CapturedOutput): string | undefined {
  const text = capturedText(withCleanCuts(output));
  if (isBinaryOutput(text)) return `${label}:\n[Binary output withheld. Redirect it to a file, or pipe it to od.]`;
  const shown = asDisplayed(text).trimEnd();
  return shown === "" ? undefined : `${label}:\n${shown}`;
}

/** A NUL alone does not make output binary: `find -print0` and `git status -z` print them between names. */
function isBinaryOutput(text: string): boolean {
  // deno-lint-ignore no-control-regex
  return text.includes("\0") && /[\x01-\x06\ufffd]|\0\0\0/.test(text);
}
