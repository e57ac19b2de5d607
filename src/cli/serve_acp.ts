import { serveAcp } from "../acp/server/server.ts";
import type { ServerStart } from "../acp/server/sessions.ts";
import { failureOf } from "../core/errors.ts";
import { interruption } from "../os/process/signals.ts";
import { exitCodeOf } from "../run/envelope.ts";
import { logSafe } from "../views/log_safe.ts";
import type { Invocation } from "./command.ts";

/** Serves the Agent Client Protocol until stdin ends or a signal comes, and gives the exit code. */
export async function serveAcpOnStdio(
  start: Omit<ServerStart, "directory">,
  { stdout, stderr, processDirectory }: Pick<Invocation, "stdout" | "stderr" | "processDirectory">,
): Promise<number> {
  // Only protocol messages may go to stdout, so whatever a library logs goes to stderr.
  console.log = console.info = console.debug = console.error;
  using interrupted = interruption();
  const decoder = new TextDecoder();
  await serveAcp({ ...start, directory: processDirectory }, {
    input: Deno.stdin.readable,
    output: new WritableStream({ write: (line) => stdout.write(decoder.decode(line)) }),
    log: (line) => stderr.line(logSafe(`agentao: ${line}`)),
    stop: interrupted.signal,
  });
  return interrupted.signal.aborted ? exitCodeOf(failureOf(interrupted.signal.reason)) : 0;
}
