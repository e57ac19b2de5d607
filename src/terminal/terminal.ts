import { abortable } from "../base/time.ts";
import { AgentaoError } from "../core/errors.ts";
import type { EnvironmentOptions } from "../host/options.ts";
import { interruption } from "../os/process/signals.ts";
import type { Streams } from "../views/output.ts";
import { completeLine, handleInput } from "./dispatch.ts";
import { inputHistory } from "./input_history.ts";
import { statusOf } from "./status.ts";
import type { FrontEnd } from "./view.ts";
import { Workbench } from "./workbench.ts";

/** Works with a person until they leave or their input ends, and gives the exit code. */
export async function runTerminal(
  { options, resume }: { options: EnvironmentOptions; resume?: string },
  streams: Streams,
): Promise<number> {
  using stop = interruption();
  using _crashes = abortOnCrash(stop);
  const frontEnd = await frontEndFor(options, streams, stop);
  await using bench = await Workbench.create(options, frontEnd);
  const { agent } = bench;
  if (resume !== undefined) await agent.resume(resume);
  try {
    frontEnd.open({
      workingDirectory: agent.workingDirectory,
      status: () => statusOf(bench),
      complete: (line) => completeLine(line, bench),
      history: inputHistory(agent),
    });
    if (resume !== undefined) await frontEnd.showHistory(agent.history);
    bench.startInBackground();
    while (!bench.isLeaving) {
      const input = await abortable(frontEnd.nextInput(), stop.signal);
      if (!input) break;
      await handleInput(input.text, bench, AbortSignal.any([input.signal, stop.signal]));
      stop.signal.throwIfAborted();
    }
  } finally {
    frontEnd.close();
    if (frontEnd.canAsk && agent.history.length > 0) {
      streams.stdout.line(`To continue this session: agentao --resume ${agent.sessionId.slice(0, 13)}`);
    }
  }
  return 0;
}

async function frontEndFor({ environment = {} }: EnvironmentOptions, streams: Streams, stop: AbortController) {
  const hasScreen = Deno.stdin.isTerminal() && streams.stdout.isTerminal && environment.TERM !== "dumb";
  const frontEnd: FrontEnd = hasScreen
    ? new (await import("./screen/screen.ts")).Screen({
      colour: !environment.NO_COLOR,
      onHangUp: () => stop.abort(new AgentaoError({ type: "interrupted", message: "The terminal is gone" })),
    })
    : new (await import("./line_mode.ts")).LineMode(Deno.stdin.readable, streams);
  return frontEnd;
}

/** Left alone, these would end the process on the spot, with the terminal in raw mode and commands still running. */
function abortOnCrash(stop: AbortController): Disposable {
  const onError = (event: ErrorEvent | PromiseRejectionEvent) => {
    event.preventDefault();
    stop.abort("reason" in event ? event.reason : event.error);
  };
  const onQuit = () => stop.abort(new AgentaoError({ type: "interrupted", message: "Interrupted by SIGQUIT" }));
  const cleanUp = new DisposableStack();
  for (const type of ["error", "unhandledrejection"] as const) {
    addEventListener(type, onError);
    cleanUp.defer(() => removeEventListener(type, onError));
  }
  if (Deno.build.os !== "windows") {
    Deno.addSignalListener("SIGQUIT", onQuit);
    cleanUp.defer(() => Deno.removeSignalListener("SIGQUIT", onQuit));
  }
  return cleanUp;
}
