// The parent's side of `protocol.ts`.
import { tryParseExactJson } from "../../../base/json.ts";
import { oneLine } from "../../../base/text.ts";
import { abortsAfter } from "../../../base/time.ts";
import { failureOf, messageOf } from "../../../core/errors.ts";
import { unlessFailing } from "../../../os/files.ts";
import { RUN_IN_OVERLAY_ARGUMENT } from "../../../os/process/own_process.ts";
import { type RunningProcess, startProcess } from "../../../os/process/process.ts";
import { isSecretVariable } from "../../../policy/secrets/values.ts";
import { type Envelope, envelopeOf } from "../../envelope.ts";
import type { TaskOptions } from "../../task_run.ts";
import { MountNamespace, type MountStep } from "./mount_namespace.ts";
import type { ChildMessage, ChildRequest, Verdict } from "./protocol.ts";

/** How long a child that was asked to stop may take to end its commands and write its patch. */
const KILL_AFTER_MS = 15_000;

type Listeners = Pick<TaskOptions, "signal" | "onEvent">;

/** The processes for runs in overlays. Each serves one run after another, since starting it costs more than a short run. */
export class OverlayProcesses implements AsyncDisposable {
  readonly #idle: OverlayProcess[] = [];

  /** When this settles, the steps are unmounted, and nothing that the run started is left. */
  async run(steps: readonly MountStep[], request: ChildRequest, listeners: Listeners): Promise<Envelope> {
    const process = await this.#take();
    try {
      return await process.run(steps, request, listeners);
    } finally {
      if (process.isReady) this.#idle.push(process);
      else await process[Symbol.asyncDispose]();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#idle.splice(0).map((process) => process[Symbol.asyncDispose]()));
  }

  async #take(): Promise<OverlayProcess> {
    for (let idle; (idle = this.#idle.pop());) {
      if (idle.isReady) return idle;
      await idle[Symbol.asyncDispose]();
    }
    return new OverlayProcess(await MountNamespace.open());
  }
}

/** Our program, in a mount namespace of its own. */
class OverlayProcess implements AsyncDisposable {
  readonly #namespace: MountNamespace;
  readonly #child: RunningProcess;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #messages: AsyncGenerator<ChildMessage, undefined>;
  readonly #errorOutput: Promise<string>;
  #isClean = true;
  #hasExited = false;

  constructor(namespace: MountNamespace) {
    // Secrets go over the pipe, since /proc shows the environment of the programs that enter the namespace.
    const variables = Object.entries(Deno.env.toObject()).filter(([name, value]) => !isSecretVariable(name, value));
    const argv = namespace.commandFor([...ownProgram(), RUN_IN_OVERLAY_ARGUMENT]);
    this.#namespace = namespace;
    this.#child = startProcess({ argv, cwd: "/", env: Object.fromEntries(variables) });
    this.#writer = this.#child.stdin.getWriter();
    this.#messages = messagesOf(this.#child.stdout);
    this.#errorOutput = new Response(this.#child.stderr).text();
    this.#child.exited.then(() => this.#hasExited = true);
  }

  /** Whether it can take a run, which would find nothing of the last one. */
  get isReady(): boolean {
    return this.#isClean && !this.#hasExited && !this.#namespace.isGone;
  }

  async run(steps: readonly MountStep[], request: ChildRequest, listeners: Listeners): Promise<Envelope> {
    const { signal = new AbortController().signal, onEvent } = listeners;
    const startedAt = performance.now();
    this.#isClean = false;
    await this.#namespace.mount(steps).catch((cause) => {
      throw new Error(`The overlay could not be mounted: ${messageOf(cause)}`, { cause });
    });
    const ended = await this.#follow(request, signal, onEvent);
    if (ended?.canGoOn && !signal.aborted) {
      this.#isClean = await Promise.try(() => this.#namespace.unmount(steps)).then(() => true, () => false);
    }
    return ended?.envelope ?? envelopeOf({
      cwd: request.spec.cwd,
      model: request.spec.model,
      error: failureOf(signal.aborted ? signal.reason : await this.#explainEnd()),
      duration_ms: Math.round(performance.now() - startedAt),
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#child.stop();
    await Promise.all([this.#messages.return(undefined), this.#namespace[Symbol.asyncDispose]()]);
  }

  /** Gives the run's last message, or undefined if the process ends before that. */
  async #follow(request: ChildRequest, signal: AbortSignal, onEvent: Listeners["onEvent"]) {
    const askToStop = () => unlessFailing(() => Deno.kill(this.#child.pid, "SIGTERM"));
    using overdue = abortsAfter(signal, KILL_AFTER_MS);
    overdue.signal.addEventListener("abort", () => this.#child.stop(0));
    if (signal.aborted) return undefined;
    signal.addEventListener("abort", askToStop);
    try {
      this.#send(request);
      for (let message; (message = (await this.#messages.next()).value);) {
        if (message.envelope) return message;
        if (message.event) onEvent?.(message.event);
        if (message.asks) this.#send({ stop: signal.aborted ? failureOf(signal.reason) : undefined });
      }
    } finally {
      signal.removeEventListener("abort", askToStop);
    }
  }

  #send(message: ChildRequest | Verdict): void {
    this.#writer.write(new TextEncoder().encode(`${JSON.stringify(message)}\n`)).catch(() => {});
  }

  async #explainEnd(): Promise<Error> {
    await this.#child.stop();
    const { exitCode, signal } = await this.#child.exited;
    const how = `${signal ?? `exit code ${exitCode}`}: ${oneLine(await this.#errorOutput, 400)}`;
    return new Error(`The run's process ended without a result (${how})`);
  }
}

/** Without `--no-config`, Deno would read the settings of the project that the child starts in. */
function ownProgram(): string[] {
  if (Deno.build.standalone) return [Deno.execPath()];
  const flags = ["--allow-all", "--no-check", "--no-config", "--no-lock", "--cached-only", "--unstable-worker-options"];
  return [Deno.execPath(), "run", ...flags, Deno.mainModule];
}

async function* messagesOf(output: ReadableStream<Uint8Array>): AsyncGenerator<ChildMessage, undefined> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of output) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    for (const line of lines) yield (tryParseExactJson(line) ?? {}) as ChildMessage;
  }
}
