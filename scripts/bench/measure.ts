import { join } from "node:path";
import type { Environment } from "../../src/base/json.ts";

/** GNU time. Deno cannot tell how much memory a child used. */
export const TIME_PROGRAM = "/usr/bin/time";

const TIMEOUT_MS = 600_000;

export type Launch = {
  argv: readonly string[];
  cwd: string;
  /** The whole environment. */
  env: Environment & { TMPDIR: string };
  signal: AbortSignal;
  /** Converses with the program, and gives what counts as its output. By default it gets no input. */
  talk?(child: Deno.ChildProcess): Promise<string>;
};

/** `peakMb` is the resident size of the largest process: the program, or one that it waited for. */
export type Measured = { wallMs: number; peakMb: number; output: string };

/** Runs a program from start to exit, and throws unless it succeeds. What it leaves in its group is ended. */
export async function measure({ argv, cwd, env, signal, talk }: Launch): Promise<Measured> {
  signal.throwIfAborted();
  const usageFile = join(env.TMPDIR, "..", "peak-kilobytes");
  const start = performance.now();
  const child = new Deno.Command(TIME_PROGRAM, {
    args: ["--format=%M", `--output=${usageFile}`, ...argv],
    cwd,
    clearEnv: true,
    env,
    detached: true,
    stdin: talk ? "piped" : "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  child.ref();
  const stop = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
  const end = () => endGroup(child.pid);
  stop.addEventListener("abort", end);
  const errors = new Response(child.stderr).text();
  const output = talk?.(child) ?? new Response(child.stdout).text();
  output.catch(end);

  const { code } = await child.status;
  const wallMs = performance.now() - start;
  stop.removeEventListener("abort", end);
  end();
  stop.throwIfAborted();
  if (code !== 0) throw new Error(`exit code ${code}: ${`${await output}${await errors}`.trim().slice(-600)}`);
  return { wallMs, peakMb: Number(await Deno.readTextFile(usageFile)) / 1024, output: await output };
}

function endGroup(pid: number): void {
  try {
    Deno.kill(-pid, "SIGKILL");
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}
