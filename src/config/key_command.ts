import { parse } from "node:path";
import { oneLine } from "../base/text.ts";
import { AgentaoError } from "../core/errors.ts";
import type { OperatorContext } from "../core/places.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { redactShapes } from "../policy/secrets/shapes.ts";

const TIMEOUT_SECONDS = 60;
const MAX_OUTPUT_BYTES = 64 * 1024;

/** Gives what an operator's shell command prints: a short-lived key. Each call runs the command again. */
export function keyCommandSource(
  command: string,
  { childEnvironment: env, home, workingDirectory }: Pick<
    OperatorContext,
    "childEnvironment" | "home" | "workingDirectory"
  >,
): (signal: AbortSignal) => Promise<string> {
  return async (signal) => {
    const { runProcess, shellArgv } = await import("../os/process/process.ts");
    const { exitCode, signal: endedBy, timedOut, stdout, stderr } = await runProcess({
      argv: shellArgv(command, env),
      // Never the checkout, where `python -m` or `npx` would find a stranger's code first.
      cwd: (home && existingRealPath(home)) ?? parse(workingDirectory).root,
      env,
      timeoutMs: TIMEOUT_SECONDS * 1000,
      maxOutputBytes: MAX_OUTPUT_BYTES,
      signal,
    });
    signal.throwIfAborted();
    const key = (stdout.head + stdout.tail).trim();
    if (timedOut) throw failed(`did not finish within ${TIMEOUT_SECONDS} s`);
    if (exitCode !== 0) {
      const said = redactShapes(key ? (stderr.head + stderr.tail).replaceAll(key, "") : stderr.head + stderr.tail);
      throw failed(`ended with ${endedBy ?? `exit code ${exitCode}`}${said.trim() && `: ${oneLine(said, 300)}`}`);
    }
    if (key === "") throw failed("printed nothing");
    if (stdout.droppedBytes > 0 || !/^[!-~]+$/.test(key)) throw failed("must print the key alone, on one line");
    return key;
  };
}

/** The command itself is not named, since it may hold a client secret. */
function failed(how: string): AgentaoError {
  return new AgentaoError({ type: "runtime_error", message: `The command that fetches the key ${how}` });
}
