import assert from "node:assert/strict";
import { join } from "node:path";
import type { Envelope } from "../../../mod.ts";
import type { Environment } from "../../../src/base/json.ts";
import { writeFiles } from "../../files.ts";
import { run, runQuietly } from "../../shell.ts";
import { type Bench, freshPlace, type Place } from "../bench.ts";
import { measure } from "../measure.ts";
import { median, type Sample } from "../samples.ts";
import { MODEL } from "../script.ts";
import type { Installed } from "./install.ts";
import { AGENTAO, CODEX, type Manner, PI, PYTHON, type Route } from "./manners.ts";
import { BASIC_WORKLOADS, type Workload } from "./workloads.ts";

/** One column of the comparison. `program` names what is installed. */
export type Agent = {
  name: string;
  title: string;
  program: string;
  manner: Manner;
  env?: Environment;
  /** By default it runs them all. */
  workloads?: readonly Workload[];
};

const env = { AGENTAO_KERNEL_SANDBOX: "no-namespaces" };

export const AGENTS: readonly Agent[] = [
  { name: "binary", title: "Binary", program: "binary", manner: AGENTAO },
  { name: "bundle", title: "Bundle", program: "bundle", manner: AGENTAO },
  { name: "binary-no-namespaces", title: "Binary, no namespaces", program: "binary", manner: AGENTAO, env },
  { name: "bundle-no-namespaces", title: "Bundle, no namespaces", program: "bundle", manner: AGENTAO, env },
  { name: "codex", title: "Codex", program: "codex", manner: CODEX },
  { name: "pi", title: "pi", program: "pi", manner: PI },
  { name: "python", title: "Python Agentao", program: "python", manner: PYTHON, workloads: BASIC_WORKLOADS },
];

export const isOurs = ({ manner }: Agent): boolean => manner === AGENTAO;

/** An agent that is installed and has a home. */
export type Contestant = Agent & { argv: string[]; place: Place };

/** The names of the chosen agents, and the programs that they need. */
export type Lineup = { agents: string[]; programs: Installed[] };

/** The chosen agents, each with a home of its own. */
export function contestantsOf(
  bench: Bench,
  { agents, programs }: Lineup,
): Promise<Contestant[]> {
  return Promise.all(
    AGENTS.filter(({ name }) => agents.includes(name)).map(async (agent) => {
      const { argv, version } = programs.find(({ name }) => name === agent.program)!;
      const title = version ? `${agent.title} ${version}` : agent.title;
      return { ...agent, title, argv, place: await freshPlace(bench, agent.name) };
    }),
  );
}

/** What a CI job would do after an agent that proves nothing itself. Its arguments are the check, the patch and the agent. */
const PROVING_SCRIPT = '"${@:3}" && bash -c "$1" && git add -A && git diff --cached --binary > "$2"';

/** Runs a workload once, and throws unless the work was really done. */
export async function runAgent(
  { server }: Bench,
  agent: Contestant,
  workload: Workload,
  route: Route = { api: agent.manner.apis[0], model: MODEL },
): Promise<Sample> {
  const { manner, place } = agent;
  const { outcome, isProved } = workload;
  const proof = isProved ? { check: outcome!.check, patch: join(place.home, "change.patch") } : undefined;
  const { args, homeFiles, env } = manner.launch({ home: place.home, url: server.url, route, proof });
  await workload.reset?.(place.cwd);
  await writeFiles(place.home, [...Object.entries(homeFiles), ["change.patch", ""]]);
  // Otherwise an agent that waits for its own files to reach the disk would wait for the reset's too.
  await run(["sync", "--file-system", place.cwd]);
  const script = workload.script(manner);
  server.load(script, route.api);

  const wrapper = proof && !manner.proves ? ["bash", "-c", PROVING_SCRIPT, "bash", proof.check, proof.patch] : [];
  const { sample, output } = await measure({
    ...place,
    argv: [...wrapper, ...agent.argv, ...args],
    env: { ...place.env, ...env, ...agent.env },
  });

  const { gapsMs } = server.checkedExchange();
  assert.ok(output.includes(script.answer), "it did not print the whole answer");
  if (outcome) await runQuietly("The check of its work", ["bash", "-c", outcome.check], { cwd: place.cwd });
  if (proof) {
    assert.equal((await Deno.readTextFile(proof.patch)).match(/^diff --git /gm)?.length, outcome!.changedFiles);
  }
  if (isOurs(agent)) checkEnvelope(JSON.parse(output), workload);
  return { ...sample, stepMs: median(gapsMs) };
}

function checkEnvelope({ enforcement, warnings = [], changes = [], verification = [] }: Envelope, workload: Workload) {
  assert.notEqual(enforcement?.kernel, "none", "this machine has no kernel sandbox for it");
  // A run that falls back to a lesser sandbox says so in a warning.
  assert.deepEqual(warnings, []);
  assert.equal(changes.length, workload.outcome?.changedFiles ?? 0);
  assert.deepEqual(verification.map(({ exit_code }) => exit_code), workload.isProved ? [0] : []);
}
