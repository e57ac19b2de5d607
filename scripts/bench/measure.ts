import { join } from "node:path";
import { cpuUsage } from "node:process";
import type { Environment } from "../../src/base/json.ts";
import { residentMbBelow } from "./memory.ts";
import type { Sample } from "./samples.ts";

/** GNU time. Deno cannot tell how much memory a child used. */
export const TIME_PROGRAM = "/usr/bin/time";

const TIMEOUT_MS = 600_000;
const MEMORY_INTERVAL_MS = 5;

export type Launch = {
  argv: readonly string[];
  cwd: string;
  /** The whole environment. */
  env: Environment & { TMPDIR: string };
  signal: AbortSignal;
  /** Whether `peakMb` covers all its processes. Watching them takes time, so such a run is not for timing. */
  watchesMemory?: boolean;
  /** Converses with the program, and gives what counts as its output. By default it gets no input. */
  talk?(child: Deno.ChildProcess): Promise<string>;
};

export type Measured = { sample: Sample; output: string };

/** Runs a program from start to exit, and throws unless it succeeds. What it leaves in its group is ended. */
export async function measure({ argv, cwd, env, signal, watchesMemory, talk }: Launch): Promise<Measured> {
  signal.throwIfAborted();
  const usageFile = join(env.TMPDIR, "..", "usage");
  const [start, ownUsage] = [performance.now(), cpuUsage()];
  const child = new Deno.Command(TIME_PROGRAM, {
    args: ["--format=%M %U %S", `--output=${usageFile}`, ...argv],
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
  let watchedMb = 0;
  const watch = () => watchedMb = Math.max(watchedMb, residentMbBelow(child.pid));
  const watching = watchesMemory ? setInterval(watch, MEMORY_INTERVAL_MS) : undefined;

  const { code } = await child.status;
  const wallMs = performance.now() - start;
  const { user, system } = cpuUsage(ownUsage);
  clearInterval(watching);
  stop.removeEventListener("abort", end);
  end();
  stop.throwIfAborted();
  if (code !== 0) throw new Error(`exit code ${code}: ${`${await output}${await errors}`.trim().slice(-600)}`);
  const [kilobytes = 0, userSeconds = 0, systemSeconds = 0] = (await Deno.readTextFile(usageFile)).split(" ").map(
    Number,
  );
  const sample = {
    wallMs,
    peakMb: Math.max(kilobytes / 1024, watchedMb),
    cpuMs: (userSeconds + systemSeconds) * 1000,
    harnessMs: (user + system) / 1000,
  };
  return { sample, output: await output };
}

function endGroup(pid: number): void {
  try {
    Deno.kill(-pid, "SIGKILL");
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}
