import { join, relative } from "node:path";
import type { Environment } from "../base/json.ts";
import { isWithin } from "../base/paths.ts";
import { abortable } from "../base/time.ts";
import { AgentaoError } from "../core/errors.ts";
import { hasEnded } from "../extensions/agents/task.ts";
import type { EnvironmentOptions } from "../host/options.ts";
import { interruption } from "../os/process/signals.ts";
import { counted } from "../views/format.ts";
import type { Streams } from "../views/output.ts";
import { TerminalApp } from "./app.ts";
import { completeLine, handleInput } from "./dispatch.ts";
import { inputHistory } from "./input_history.ts";
import type { FrontEnd, Status } from "./view.ts";

/** Runs the interactive terminal until the user leaves or the input ends, and gives the exit code. */
export async function runTerminal(
  { options, resume }: { options: EnvironmentOptions; resume?: string },
  streams: Streams,
): Promise<number> {
  using stop = interruption();
  using _crashes = abortOnCrash(stop);
  const frontEnd = await createFrontEnd(options.environment ?? {}, streams, stop);
  await using app = await TerminalApp.create(options, frontEnd);
  const { agent } = app;
  if (resume !== undefined) await agent.resume(resume);
  try {
    frontEnd.open({
      workingDirectory: agent.workingDirectory,
      status: () => currentStatus(app),
      complete: (line) => completeLine(line, app),
      completePath: (typed) => app.paths.complete(typed),
      history: inputHistory(agent),
    });
    if (resume !== undefined) await frontEnd.showHistory(agent.history);
    app.startInBackground();
    while (!app.isLeaving) {
      const input = await abortable(frontEnd.nextInput(), stop.signal);
      if (!input) break;
      await handleInput({ ...input, signal: AbortSignal.any([input.signal, stop.signal]) }, app);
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

async function createFrontEnd(environment: Environment, streams: Streams, stop: AbortController): Promise<FrontEnd> {
  const hasScreen = Deno.stdin.isTerminal() && streams.stdout.isTerminal && environment.TERM !== "dumb";
  return hasScreen
    ? new (await import("./screen/screen.ts")).Screen({
      colour: !environment.NO_COLOR,
      onHangUp: () => stop.abort(new AgentaoError({ type: "interrupted", message: "The terminal is gone" })),
    })
    : new (await import("./line_mode.ts")).LineMode(streams);
}

/** This is called for every frame, so it must not read any file. */
function currentStatus({ agent, features, goal, images }: TerminalApp): Status {
  const { provider, model } = agent.model;
  const { usedTokens, maxTokens } = agent.context;
  const background = features?.subAgents.tasks().filter((task) => !hasEnded(task)).length ?? 0;
  return {
    model: provider ? `${provider.toLowerCase()}/${model}` : model,
    mode: agent.permissionMode,
    contextShare: usedTokens / maxTokens,
    directory: homeRelative(agent.workingDirectory, agent.surroundings.home),
    notes: [
      agent.auto && "auto",
      agent.permissionMode === "workspace-write" && Boolean(agent.sandboxSettings.network) && "online",
      goal.progress,
      background > 0 && `${counted(background, "agent")} in the background`,
      images.length > 0 && `${counted(images.length, "image")} staged`,
    ].filter((note) => typeof note === "string"),
  };
}

function homeRelative(path: string, home: string | undefined): string {
  return home !== undefined && isWithin(path, home) ? join("~", relative(home, path)) : path;
}

/**
 * Turns uncaught errors and SIGQUIT into a clean stop. They would otherwise end the process at once, with the terminal
 * in raw mode and commands still running.
 */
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
