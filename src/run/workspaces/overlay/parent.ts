// The parent's side of `protocol.ts`.
import { tryParseExactJson } from "../../../base/json.ts";
import { oneLine } from "../../../base/text.ts";
import { abortsAfter } from "../../../base/time.ts";
import { failureOf } from "../../../core/errors.ts";
import { unlessFailing } from "../../../os/files.ts";
import { RUN_IN_OVERLAY_ARGUMENT } from "../../../os/process/own_process.ts";
import { startProcess } from "../../../os/process/process.ts";
import { isSecretVariable } from "../../../policy/secrets/values.ts";
import { type Envelope, envelopeOf } from "../../envelope.ts";
import type { TaskOptions } from "../../task_run.ts";
import type { ChildMessage, ChildRequest, Verdict } from "./protocol.ts";

/** How long a child that was asked to stop may take to end its commands and write its patch. */
const KILL_AFTER_MS = 15_000;

/** Starts our program behind `launcher`, and gives the result of its run once it has exited. */
export async function runInChild(
  launcher: readonly string[],
  request: ChildRequest,
  { signal = new AbortController().signal, onEvent }: Pick<TaskOptions, "signal" | "onEvent">,
): Promise<Envelope> {
  const startedAt = performance.now();
  // Secrets go over the pipe, since /proc shows the environment of the programs in the launcher.
  const variables = Object.entries(Deno.env.toObject()).filter(([name, value]) => !isSecretVariable(name, value));
  const argv = [...launcher, ...ownProgram(), RUN_IN_OVERLAY_ARGUMENT];
  const child = startProcess({ argv, cwd: "/", env: Object.fromEntries(variables) });
  const errorOutput = new Response(child.stderr).text();
  const writer = child.stdin.getWriter();
  const send = (message: ChildRequest | Verdict) =>
    void writer.write(new TextEncoder().encode(`${JSON.stringify(message)}\n`)).catch(() => {});
  const askToStop = () => unlessFailing(() => Deno.kill(child.pid, "SIGTERM"));
  using overdue = abortsAfter(signal, KILL_AFTER_MS);
  overdue.signal.addEventListener("abort", () => child.stop(0));
  if (signal.aborted) askToStop();
  signal.addEventListener("abort", askToStop);

  let result: Envelope | undefined;
  try {
    send(request);
    for await (const { event, asks, envelope } of messagesOf(child.stdout)) {
      if (event) onEvent?.(event);
      if (asks) send({ stop: signal.aborted ? failureOf(signal.reason) : undefined });
      result ??= envelope;
    }
  } finally {
    signal.removeEventListener("abort", askToStop);
    await child.stop();
  }

  const { exitCode, signal: killedBy } = await child.exited;
  const how = `${killedBy ?? `exit code ${exitCode}`}: ${oneLine(await errorOutput, 400)}`;
  return result ?? envelopeOf({
    cwd: request.spec.cwd,
    model: request.spec.model,
    error: failureOf(signal.aborted ? signal.reason : new Error(`The run's process ended without a result (${how})`)),
    duration_ms: Math.round(performance.now() - startedAt),
  });
}

/** Without `--no-config`, Deno would read the settings of the project that the child starts in. */
function ownProgram(): string[] {
  if (Deno.build.standalone) return [Deno.execPath()];
  const flags = ["--allow-all", "--no-check", "--no-config", "--no-lock", "--cached-only", "--unstable-worker-options"];
  return [Deno.execPath(), "run", ...flags, Deno.mainModule];
}

async function* messagesOf(output: ReadableStream<Uint8Array>): AsyncGenerator<ChildMessage> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of output) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    for (const line of lines) yield (tryParseExactJson(line) ?? {}) as ChildMessage;
  }
}
