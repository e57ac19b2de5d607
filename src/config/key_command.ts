import { parse } from "node:path";
import { oneLine } from "../base/text.ts";
import { AgentaoError } from "../core/errors.ts";
import type { OperatorContext, Places } from "../core/places.ts";
import { capturedText } from "../os/process/output_capture.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { redactShapes } from "../policy/secrets/shapes.ts";

const TIMEOUT_SECONDS = 60;
const MAX_OUTPUT_BYTES = 64 * 1024;

/** Gives a function that runs the operator's shell command on each call, and returns the key that it prints. */
export function keyCommandSource(
  command: string,
  { childEnvironment: env, home, workingDirectory }: Places & Pick<OperatorContext, "childEnvironment">,
): (signal: AbortSignal) => Promise<string> {
  return async (signal) => {
    const { runProcess, shellArgv } = await import("../os/process/process.ts");
    const { exitCode, signal: endedBy, timedOut, stdout, stderr } = await runProcess({
      argv: shellArgv(command, env),
      // Never run it in the checkout, where `python -m` or `npx` would find untrusted code first.
      cwd: (home && existingRealPath(home)) ?? parse(workingDirectory).root,
      env,
      timeoutMs: TIMEOUT_SECONDS * 1000,
      maxOutputBytes: MAX_OUTPUT_BYTES,
      signal,
    });
    signal.throwIfAborted();
    const key = capturedText(stdout).trim();
    if (timedOut) throw commandError(`did not finish within ${TIMEOUT_SECONDS} s`);
    if (exitCode !== 0) {
      const errorText = redactShapes(capturedText(stderr).replaceAll(key, ""));
      throw commandError(
        `ended with ${endedBy ?? `exit code ${exitCode}`}${errorText.trim() && `: ${oneLine(errorText, 300)}`}`,
      );
    }
    if (key === "") throw commandError("printed nothing");
    if (!/^[!-~]+$/.test(key)) throw commandError("must print the key alone, on one line");
    return key;
  };
}

/** The command itself is not named, since it may hold a client secret. */
function commandError(how: string): AgentaoError {
  return new AgentaoError({ type: "runtime_error", message: `The command that fetches the key ${how}` });
}
