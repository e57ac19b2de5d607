import { oneLine, terminalSafe } from "../base/text.ts";
import { abortable } from "../base/time.ts";
import { findHome } from "../config/places.ts";
import { failureOf } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import { interruption } from "../os/process/signals.ts";
import { type Envelope, envelopeOf, exitCodeOf } from "../run/envelope.ts";
import type { Folders } from "../run/out/folder_run.ts";
import { loadSpec, type SpecInput } from "../run/spec/load.ts";
import type { OutputFormat, ResolvedSpec } from "../run/spec/types.ts";
import { type RunOptions, runResolvedSpec } from "../run/task_run.ts";
import { describeFailure } from "../views/labels.ts";
import { logSafe, safeJson, withoutWorkflowCommands } from "../views/log_safe.ts";
import { Progress } from "../views/progress.ts";
import type { Invocation } from "./command.ts";

export type Task = {
  /** Reads the spec. What it throws is reported like any other fault of the spec. `stop` ends the run. */
  input(stop: AbortController): Promise<Pick<SpecInput, "source" | "overrides" | "parameters">>;
  /** The `--format` flag. It decides how to report a spec that cannot be read. */
  format?: OutputFormat;
  quiet?: boolean;
  folders: Folders;
  options: RunOptions;
  /** The command's name in messages. Default: `run`. */
  command?: string;
  /** Carries the spec out in place of a plain run. */
  run?(spec: ResolvedSpec, options: RunOptions): Promise<Envelope>;
  /** Prints a successful result in place of the `text` format's answer. */
  printAnswer?(envelope: Envelope): void;
};

type ProcessContext = Omit<Invocation, "flags" | "positionals">;

const READER_GRACE_MS = 5_000;

/** Runs one task for `run` or `-p`, prints its result, and gives the exit code. */
export async function runTask(task: Task, io: ProcessContext): Promise<number> {
  const { environment, processDirectory } = io;
  using stop = interruption();
  let spec: ResolvedSpec;
  try {
    spec = await loadSpec({
      ...await abortable(task.input(stop), stop.signal),
      processDirectory,
      home: findHome(environment),
    });
  } catch (error) {
    const envelope = task.folders.out === undefined
      ? envelopeOf({ cwd: processDirectory, error: failureOf(error), duration_ms: 0 })
      : await (await import("../run/out/folder_run.ts")).recordFailure(error, task.folders, processDirectory);
    return await report(envelope, task.format ?? "text", task, io);
  }
  const exitCode = await report(await runWithProgress(spec, task, io, stop), spec.output.format, task, io);
  return await flushOutput(io, stop.signal) ? exitCode : exitCodeOf(failureOf(stop.signal.reason));
}

/**
 * Flushes the output, and says whether all was written. After a signal, a slow reader gets a grace period and is then
 * given up.
 */
async function flushOutput({ stdout, stderr }: ProcessContext, stop: AbortSignal): Promise<boolean> {
  const flushed = Promise.all([stdout.flush(), stderr.flush()]);
  try {
    await abortable(flushed, stop).catch(() => abortable(flushed, AbortSignal.timeout(READER_GRACE_MS)));
    return true;
  } catch {
    for (const stream of [stdout, stderr]) stream.giveUp();
    return false;
  }
}

async function runWithProgress(
  spec: ResolvedSpec,
  task: Task,
  io: ProcessContext,
  stop: AbortController,
): Promise<Envelope> {
  const { stdout, stderr, environment, pluginDirectories } = io;
  const printsEvents = spec.output.format === "jsonl";
  // Events that are printed to the terminal would be mixed with a status line.
  const live = stderr.isTerminal && environment.TERM !== "dumb" && !(printsEvents && stdout.isTerminal);
  using progress = task.quiet ? undefined : new Progress(stderr, live);
  function onEvent(event: RunEvent): void {
    progress?.show(event);
    if (printsEvents) stdout.line(safeJson(event));
    // Once the reader of the events has gone, nobody would see the result either.
    if (stdout.failure) stop.abort();
  }
  const { folders } = task;
  const options = { ...task.options, environment, pluginDirectories, signal: stop.signal, onEvent };
  if (task.run) return await task.run(spec, options);
  if (folders.out === undefined && folders.resume === undefined) return await runResolvedSpec(spec, options);
  return await (await import("../run/out/folder_run.ts")).runWithFolders(spec, folders, options);
}

async function report(envelope: Envelope, format: OutputFormat, task: Task, io: ProcessContext): Promise<number> {
  const { stdout, stderr, environment } = io;
  const { command = "run", printAnswer = (result) => printText(answerOf(result), io) } = task;
  const say = (message: string) => stderr.line(logSafe(`agentao ${command}: ${message}`));
  if (environment.GITHUB_STEP_SUMMARY) {
    const { writeStepSummary } = await import("./step_summary.ts");
    writeStepSummary(envelope, environment, (message) => say(`warning: ${message}`));
  }
  if (format === "text") {
    for (const { pid, command } of envelope.kept_processes ?? []) say(`still running: ${pid} ${oneLine(command, 200)}`);
    for (const warning of envelope.warnings) say(`warning: ${warning}`);
    if (envelope.error) say(describeFailure(envelope.error));
    else printAnswer(envelope);
  } else {
    stdout.line(safeJson(format === "jsonl" ? { type: "result", result: envelope } : envelope));
  }
  return exitCodeOf(envelope.error);
}

function answerOf({ output, final_text }: Envelope): string {
  return output === undefined ? final_text ?? "" : safeJson(output);
}

/** Prints a model's text, which must control neither a terminal nor a CI runner. */
export function printText(text: string, { stdout, environment }: ProcessContext): void {
  if (stdout.isTerminal) text = terminalSafe(text);
  if (environment.GITHUB_ACTIONS) text = withoutWorkflowCommands(text);
  stdout.write(text.endsWith("\n") ? text : `${text}\n`);
}
