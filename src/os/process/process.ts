// The one process runner, for the main thread and the cell alike.
import { basename, delimiter, isAbsolute, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { delay, LONGEST_TIMER_MS, settlesWithin } from "../../base/time.ts";
import type { OutputListener, ProcessResult } from "../../core/ports/capabilities.ts";
import { unlessFailing } from "../files.ts";
import { LiveOutput } from "./live_output.ts";
import { OutputCapture } from "./output_capture.ts";
import { endGroup, GRACE_MS } from "./process_group.ts";

/** A program to start. */
export type Launch = {
  argv: readonly string[];
  cwd: string;
  /** Its whole environment. */
  env: Environment;
  /**
   * The path of `setsid`, which then starts the new session. Without it Deno has to fork, which gets slower as our
   * memory grows. With it, a missing program shows as an exit code and not as an error.
   */
  setsid?: string;
};

export type ProcessRequest = Launch & {
  /** Its stdin, which is otherwise empty. */
  input?: string | Uint8Array;
  timeoutMs?: number;
  idleTimeoutMs?: number;
  /** How much of each stream to keep, start and end together. */
  maxOutputBytes?: number;
  /** How long to wait for more output after the exit, while a job that the program left holds its pipes. */
  drainMs?: number;
  /** Live output. Under a flood it gets a sample. */
  onOutput?: OutputListener;
  /** Takes the whole of stdout, which is then not captured. The chunk is only valid until the call has settled. */
  onStdout?(chunk: Uint8Array): void | Promise<void>;
  /** Takes over the process group: what the program leaves running is then the owner's to end. */
  groupOwner?: { adopt(leader: number): void; end(leader: number): Promise<void> };
  /** Aborting ends the group; the call then rejects with the signal's reason. */
  signal?: AbortSignal;
};

export type ProcessExit = Pick<ProcessResult, "exitCode" | "signal">;

export type RunningProcess = {
  pid: number;
  stdin: WritableStream<Uint8Array>;
  stdout: ReadableStream<Uint8Array>;
  stderr: ReadableStream<Uint8Array>;
  exited: Promise<ProcessExit>;
  /** Closes stdin, then sends TERM, then KILL to the group, with up to `graceMs` between the steps. */
  stop(graceMs?: number): Promise<void>;
};

/** Where helper programs are looked up. The operator's PATH may name a folder that commands can write to. */
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** The path of one of the system's programs, or else its name, so that the failure to start it names it. */
export function systemProgram(name: string): string {
  return findProgram(name, SYSTEM_PATH) ?? name;
}

const DEFAULT_OUTPUT_BYTES = 1 << 20;
/** The capacity of a pipe. */
const READ_BYTES = 1 << 16;
const MAX_BATCHING_MS = 50;
const DEFAULT_DRAIN_MS = 60;
/** Linux allows one argument 128 KiB, and a character takes up to four bytes. */
const MAX_ARGUMENT_CHARS = 32_000;

/** How to run a command line: with bash where there is one, else `sh`, or `cmd` on Windows. */
export function shellArgv(command: string, env: Environment): string[] {
  if (Deno.build.os === "windows") return [env.ComSpec ?? env.COMSPEC ?? "cmd.exe", "/d", "/s", "/c", command];
  // The system's own comes first: a folder on the path may be one that commands can write to. Apple's is from 2006.
  const newer = Deno.build.os === "darwin" ? "/opt/homebrew/bin:/usr/local/bin:" : "";
  const shell = findProgram("bash", `${newer}/bin:/usr/bin:${env.PATH ?? ""}`) ?? "/bin/sh";
  if (command.length <= MAX_ARGUMENT_CHARS) return [shell, "-c", command];
  // A longer line goes in several arguments, which the shell joins. `set --` keeps them from the command itself.
  const pieces = command.match(new RegExp(`.{1,${MAX_ARGUMENT_CHARS}}`, "gsu"))!;
  const joined = pieces.map((_, index) => `\${${index + 1}}`).join("");
  return [shell, "-c", `eval "set --; ${joined}"`, shell, ...pieces];
}

/** What the model is told that it writes commands for. */
export function shellName(env: Environment): string {
  const [shell = ""] = shellArgv("", env);
  return Deno.build.os === "darwin" && shell === "/bin/bash" ? "bash 3.2" : basename(shell, ".exe");
}

/** Looks for a program in the absolute folders of a search path. */
export function findProgram(name: string, searchPath: string): string | undefined {
  return searchPath.split(delimiter).values().filter(isAbsolute).map((folder) => join(folder, name))
    .find((path) => unlessFailing(() => Deno.statSync(path).isFile));
}

/** Starts a program that is talked to over its pipes. The caller reads or cancels both output streams. */
export function startProcess(launch: Launch): RunningProcess {
  const child = spawn(launch, "piped");
  const exited = waitForExit(child);
  // A stream that the caller has locked could not be closed by `stop`, so the real writer stays here.
  const writer = child.stdin.getWriter();
  const closeStdin = () => writer.close().catch(() => {});
  let stopping: Promise<void> | undefined;
  async function stop(graceMs: number) {
    closeStdin();
    await settlesWithin(exited, graceMs);
    await end(child, (leader) => endGroup(leader, graceMs));
  }
  return {
    pid: child.pid,
    stdin: new WritableStream({ write: (chunk) => writer.write(chunk), close: closeStdin, abort: closeStdin }),
    stdout: child.stdout,
    stderr: child.stderr,
    exited,
    stop: (graceMs = GRACE_MS) => stopping ??= stop(graceMs),
  };
}

/** Runs a program until it exits. That does not wait for jobs that it left in the background with its pipes. */
export async function runProcess(request: ProcessRequest): Promise<ProcessResult> {
  const { signal, input, groupOwner, drainMs = DEFAULT_DRAIN_MS } = request;
  signal?.throwIfAborted();
  const child = spawn(request, input === undefined ? "null" : "piped");
  groupOwner?.adopt(child.pid);
  // A program is free to exit without reading its input.
  if (input !== undefined) new Blob([input as BlobPart]).stream().pipeTo(child.stdin).catch(() => {});

  let ending: Promise<void> | undefined;
  const endChild = () => void (ending ??= end(child, groupOwner?.end ?? endGroup));
  const limits = watchLimits(request, endChild);
  signal?.addEventListener("abort", endChild);
  const onStdout = request.onStdout && batchReads(request.onStdout, child.status);
  const stdout = readOutput(child.stdout, "stdout", { ...request, onStdout }, limits.sawOutput);
  const stderr = readOutput(child.stderr, "stderr", request, limits.sawOutput);

  const exit = await waitForExit(child);
  const timedOut = limits.stop();
  signal?.removeEventListener("abort", endChild);
  if (!groupOwner) endChild();
  await ending;
  // Several short waits, not one long one: on a busy machine each gives the pipes another turn of the event loop.
  const drained = Promise.all([stdout.ended, stderr.ended]);
  if (request.onStdout) await drained;
  else for (let turn = 0; turn < 4 && !await settlesWithin(drained, drainMs / 4); turn++);
  const result = { ...exit, ...(timedOut && { timedOut }), stdout: stdout.finish(), stderr: stderr.finish() };
  signal?.throwIfAborted();
  return result;
}

function spawn({ argv, cwd, env, setsid }: Launch, stdin: "piped" | "null"): Deno.ChildProcess {
  const [program = "", ...args] = setsid ? [setsid, ...argv] : argv;
  const onWindows = Deno.build.os === "windows";
  // cmd does not read the quoting that other programs do; with /s it takes all between the outer quotes as it is.
  const forCmd = onWindows && args.length === 4 && args.slice(0, 3).join(" ") === "/d /s /c";
  return new Deno.Command(program, {
    args: forCmd ? args.with(3, `"${args[3]}"`) : args,
    windowsRawArguments: forCmd,
    cwd,
    env,
    clearEnv: true,
    // A session of its own: a process group to signal, and no controlling terminal to prompt on.
    detached: !onWindows && !setsid,
    stdin,
    stdout: "piped",
    stderr: "piped",
  }).spawn();
}

async function waitForExit(child: Deno.ChildProcess): Promise<ProcessExit> {
  const { code, signal } = await child.status;
  return { exitCode: signal === null ? code : null, signal };
}

async function end(child: Deno.ChildProcess, endItsGroup: (leader: number) => Promise<void>): Promise<void> {
  // Signalling a group needs the permission to run any program. The child itself can be ended without it.
  await endItsGroup(child.pid).catch(() => {});
  unlessFailing(() => child.kill("SIGKILL"));
  await child.status;
}

function watchLimits({ timeoutMs = Infinity, idleTimeoutMs = Infinity }: ProcessRequest, onPassed: () => void) {
  const started = performance.now();
  let lastOutput = started;
  let passed: ProcessResult["timedOut"];
  let timer: ReturnType<typeof setTimeout> | undefined;
  function check() {
    const now = performance.now();
    const totalLeftMs = started + timeoutMs - now;
    const leftMs = Math.min(totalLeftMs, lastOutput + idleTimeoutMs - now);
    if (leftMs <= 0) {
      passed = totalLeftMs <= 0 ? "total" : "idle";
      onPassed();
    } else if (leftMs < Infinity) timer = setTimeout(check, Math.min(leftMs, LONGEST_TIMER_MS));
  }
  check();
  return {
    sawOutput: () => void (lastOutput = performance.now()),
    stop() {
      clearTimeout(timer);
      return passed;
    },
  };
}

/**
 * Pauses between reads while output is sparse, since a read costs far more than its bytes do. Once a read finds the
 * pipe half full, long pauses stop for good, because they could block the program. A short one still follows a tiny read.
 */
function batchReads(take: (chunk: Uint8Array) => void | Promise<void>, exited: Promise<unknown>) {
  const started = performance.now();
  let trickles = true;
  return async (chunk: Uint8Array) => {
    trickles &&= chunk.length < READ_BYTES / 2;
    await take(chunk);
    // The pause is a fraction of the time so far, so that it cannot slow a short run down much.
    if (trickles) await settlesWithin(exited, Math.min((performance.now() - started) / 4, MAX_BATCHING_MS));
    else if (chunk.length < READ_BYTES / 16) await delay(1);
  };
}

function readOutput(
  stream: Deno.ChildProcess["stdout"],
  name: "stdout" | "stderr",
  request: ProcessRequest,
  sawOutput: () => void,
) {
  const capture = new OutputCapture(request.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES);
  const take = (name === "stdout" && request.onStdout) || ((chunk: Uint8Array) => capture.add(chunk));
  const live = request.onOutput && new LiveOutput((text) => request.onOutput?.(text, name));
  const reader = stream.getReader({ mode: "byob" });
  let finished = false;

  async function read() {
    for (let buffer = new ArrayBuffer(READ_BYTES);;) {
      const { value: chunk, done } = await reader.read(new Uint8Array(buffer));
      if (done) return;
      buffer = chunk.buffer;
      // A background job would get SIGPIPE if we closed the pipe. We keep reading, but slowly, as it may never stop.
      if (finished) await delay(10);
      else {
        sawOutput();
        live?.add(chunk);
        await take(chunk);
      }
    }
  }

  return {
    ended: read().catch((error) => reader.cancel(error).catch(() => {})),
    finish() {
      finished = true;
      live?.end();
      if (!request.groupOwner) reader.cancel().catch(() => {});
      return capture.result();
    },
  };
}
