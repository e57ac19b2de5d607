// The child's side of `protocol.ts`.
import { Buffer } from "node:buffer";
import { tryParseExactJson } from "../../../base/json.ts";
import { AgentaoError, failureOf } from "../../../core/errors.ts";
import type { RunEvent } from "../../../core/events.ts";
import { writeAll } from "../../../os/file_writes.ts";
import { unlessFailing } from "../../../os/files.ts";
import { endAllDescendants } from "../../../os/process/own_process.ts";
import { descriptorUse } from "../../../os/process/replacement.ts";
import { interruption } from "../../../os/process/signals.ts";
import { type Kernel, openKernel } from "../../../os/system_calls.ts";
import { Checkpoint } from "../../changes/checkpoint.ts";
import type { Envelope } from "../../envelope.ts";
import { SharedSetup } from "../../shared_setup.ts";
import { runResolvedSpec, setUpOnce } from "../../task_run.ts";
import type { ChildMessage, ChildRequest, Verdict } from "./protocol.ts";
import { hasWritten } from "./upper_layer.ts";

const PR_SET_PDEATHSIG = 1;
const SIGKILL = 9;
const NEWLINE = 0x0a;

/** The events at which a budget that several runs share can stop this one before it spends more. */
const ASKING_EVENTS: readonly RunEvent["type"][] = ["llm_call_started", "llm_call_completed", "tool_started"];

/** Every run leaves some memory behind and, on Deno 2.7.11, some descriptors. A new process starts without them. */
const MAX_RESIDENT_BYTES = 200e6;

/** Carries out the runs that the parent sends, until it closes our input. */
export async function serveOverlayRuns(): Promise<void> {
  using kernel = openKernel();
  // A batch that is killed must take its tasks with it, or they would still be writing when it is resumed.
  kernel.call("prctl", PR_SET_PDEATHSIG, SIGKILL);
  using signalled = interruption();
  for (let request: ChildRequest | undefined; (request = receive<ChildRequest>());) {
    const { processDirectory, setUpInto } = request;
    unlessFailing(() => Deno.chdir(processDirectory));
    const envelope = await carryOut(request, kernel, signalled.signal);
    await endAllDescendants();
    Deno.chdir("/");
    const { open, limit } = descriptorUse();
    const isWorn = open > limit / 2 || Deno.memoryUsage().rss > MAX_RESIDENT_BYTES;
    // A setup's changes become a lower layer, which must not still be mounted in the namespace of a sandbox that is closing.
    send({ envelope, canGoOn: !isWorn && !setUpInto && !signalled.signal.aborted });
  }
}

async function carryOut(request: ChildRequest, kernel: Kernel, signalled: AbortSignal): Promise<Envelope> {
  const { spec, options: given, checkpointFolder, setUpInto, layers } = request;
  const controller = new AbortController();

  function ask(message: ChildMessage): void {
    send({ ...message, asks: true });
    const verdict = receive<Verdict>();
    if (!verdict) throw new Error("The process that started this run has ended");
    if (verdict.stop) controller.abort(new AgentaoError(verdict.stop));
  }
  function interrupt(): void {
    ask({});
    controller.abort(new AgentaoError(failureOf(signalled.reason)));
  }
  signalled.addEventListener("abort", interrupt);

  const options = {
    ...given,
    checkpoint: checkpointFolder === undefined ? undefined : new Checkpoint(checkpointFolder),
    signal: controller.signal,
    onEvent: (event: RunEvent) => (ASKING_EVENTS.includes(event.type) ? ask : send)({ event }),
    // The source shows through an overlay, and with it whatever somebody does there meanwhile.
    isOthersChange: (path: string) => !hasWritten(kernel, layers, path),
  };
  const running = setUpInto ? setUpOnce(spec, new SharedSetup(setUpInto), options) : runResolvedSpec(spec, options);
  return await running.finally(() => signalled.removeEventListener("abort", interrupt));
}

function send(message: ChildMessage): void {
  writeAll(Deno.stdout, new TextEncoder().encode(`${JSON.stringify(message)}\n`));
}

/** It blocks, since a listener can stop a request only before it returns. The parent sends one line at a time. */
function receive<T>(): T | undefined {
  const chunks: Uint8Array[] = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    const buffer = new Uint8Array(1 << 14);
    const length = Deno.stdin.readSync(buffer);
    if (length === null) return undefined;
    chunks.push(buffer.subarray(0, length));
  }
  return tryParseExactJson(Buffer.concat(chunks).toString()) as T;
}
