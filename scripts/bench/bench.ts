import { join } from "node:path";
import { messageOf } from "../../src/core/errors.ts";
import { emptyFolder } from "../files.ts";
import type { Launch } from "./measure.ts";
import type { ModelServer } from "./model_server.ts";
import type { Sample, Series } from "./samples.ts";
import { CONTEXT_TOKENS, MODEL } from "./script.ts";

export type Settings = {
  scratch: string;
  /** Where fixtures are kept between runs. */
  fixtures: string;
  /** The search path for programs. */
  path: string;
  /** A series ends after this many runs, or once they have taken `seconds` in all. So slow programs run less often. */
  rounds: number;
  seconds: number;
};

/** What every measurement has at hand. */
export type Bench = Settings & { server: ModelServer; signal: AbortSignal };

/** A workspace, a home, a temp folder and the variables that lead to them and to the server. */
export type Place = Pick<Launch, "cwd" | "env" | "signal" | "watchesMemory"> & { home: string };

export async function freshPlace({ server, scratch, path, signal }: Bench, name: string): Promise<Place> {
  const folder = join(scratch, name);
  const [cwd, home, temp] = [join(folder, "work"), join(folder, "home"), join(folder, "temp")];
  for (const part of [cwd, home, temp]) await emptyFolder(part);
  const env = {
    PATH: path,
    HOME: home,
    TMPDIR: temp,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    DENO_NO_UPDATE_CHECK: "1",
    OPENAI_BASE_URL: server.url,
    OPENAI_API_KEY: "key-of-the-scripted-server",
    OPENAI_MODEL: MODEL,
    AGENTAO_CONTEXT_TOKENS: String(CONTEXT_TOKENS),
  };
  return { cwd, home, env, signal };
}

/** Adds a run to a series. After one failure the series is over, and the others go on. */
export async function record(bench: Bench, series: Series, run: () => Promise<Sample>): Promise<void> {
  if (series.error) return;
  try {
    series.samples.push(await run());
  } catch (error) {
    bench.signal.throwIfAborted();
    series.error = messageOf(error);
  }
}

/** Runs the series in turn, so that a slow spell of the machine falls on all alike. */
export async function takeTurns(
  bench: Bench,
  turns: readonly { series: Series; run(): Promise<Sample> }[],
): Promise<void> {
  for (let round = 0; round < bench.rounds; round++) {
    for (const { series, run } of turns) {
      const spentMs = series.samples.reduce((sum, { wallMs }) => sum + wallMs, 0);
      if (spentMs < bench.seconds * 1000) await record(bench, series, run);
    }
  }
}
