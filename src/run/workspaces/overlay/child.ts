// The child's side of `protocol.ts`.
import { Buffer } from "node:buffer";
import { tryParseExactJson } from "../../../base/json.ts";
import { AgentaoError, failureOf } from "../../../core/errors.ts";
import type { RunEvent } from "../../../core/events.ts";
import { writeAll } from "../../../os/file_writes.ts";
import { interruption } from "../../../os/process/signals.ts";
import { openKernel } from "../../../os/system_calls.ts";
import { Checkpoint } from "../../changes/checkpoint.ts";
import { SharedSetup } from "../../shared_setup.ts";
import { runResolvedSpec, setUpOnce } from "../../task_run.ts";
import type { ChildMessage, ChildRequest, Verdict } from "./protocol.ts";
import { hasWritten } from "./upper_layer.ts";

const PR_SET_PDEATHSIG = 1;
const SIGKILL = 9;
const NEWLINE = 0x0a;

/** The events at which a budget that several runs share can stop this one before it spends more. */
const ASKING_EVENTS: readonly RunEvent["type"][] = ["llm_call_started", "llm_call_completed", "tool_started"];

/** Carries out the run that the parent sends. */
export async function serveOverlayRun(): Promise<void> {
  using kernel = openKernel();
  // A batch that is killed must take its tasks with it, or they would still be writing when it is resumed.
  kernel.call("prctl", PR_SET_PDEATHSIG, SIGKILL);
  const { spec, options: given, checkpointFolder, setUpInto, layers } = receive<ChildRequest>();
  const controller = new AbortController();

  function ask(message: ChildMessage): void {
    send({ ...message, asks: true });
    const { stop } = receive<Verdict>();
    if (stop) controller.abort(new AgentaoError(stop));
  }
  using signalled = interruption();
  signalled.signal.addEventListener("abort", () => {
    ask({});
    controller.abort(new AgentaoError(failureOf(signalled.signal.reason)));
  });

  const options = {
    ...given,
    checkpoint: checkpointFolder === undefined ? undefined : new Checkpoint(checkpointFolder),
    signal: controller.signal,
    onEvent: (event: RunEvent) => (ASKING_EVENTS.includes(event.type) ? ask : send)({ event }),
    // The source shows through an overlay, and with it whatever somebody does there meanwhile.
    isOthersChange: (path: string) => !hasWritten(kernel, layers, path),
  };
  const running = setUpInto ? setUpOnce(spec, new SharedSetup(setUpInto), options) : runResolvedSpec(spec, options);
  send({ envelope: await running });
}

function send(message: ChildMessage): void {
  writeAll(Deno.stdout, new TextEncoder().encode(`${JSON.stringify(message)}\n`));
}

/** It blocks, since a listener can stop a request only before it returns. The parent sends one line at a time. */
function receive<T>(): T {
  const chunks: Uint8Array[] = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    const buffer = new Uint8Array(1 << 14);
    const length = Deno.stdin.readSync(buffer);
    if (length === null) throw new Error("The process that started this run has ended");
    chunks.push(buffer.subarray(0, length));
  }
  return tryParseExactJson(Buffer.concat(chunks).toString()) as T;
}
