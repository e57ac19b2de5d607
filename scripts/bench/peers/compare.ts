import { emptyFolder, writeFiles } from "../../files.ts";
import { type Bench, freshPlace, type Place, record } from "../bench.ts";
import { measure } from "../measure.ts";
import { median, mediansOf, ratio, type Sample, type Series } from "../samples.ts";
import { figure, table } from "../table.ts";
import type { Installed } from "./install.ts";
import { MANNERS } from "./manners.ts";
import { type Workload, WORKLOADS, WORKSPACE } from "./workloads.ts";

export type ComparisonPlan = {
  ours: Installed[];
  peers: Installed[];
  /** An empty program on each of our runtimes. */
  floors: Installed[];
  workloads: string[];
  rounds: number;
};

export type Row = Series & Partial<Sample> & {
  workload: string;
  name: string;
  version: string;
  role: "ours" | "peer" | "floor";
  sandbox: boolean;
  /** The wall time as a share of the fastest peer's. */
  ratio?: number;
};

/** Runs every program on every workload, in turn, so that a slow spell of the machine falls on all alike. */
export async function compare(bench: Bench, plan: ComparisonPlan): Promise<Row[]> {
  const workloads = WORKLOADS.filter(({ name }) => plan.workloads.includes(name));
  const entries: { row: Row; run(): Promise<Sample> }[] = [];
  const enter = (role: Row["role"], { name, version }: Installed, workload: string, run: () => Promise<Sample>) => {
    const sandbox = role !== "floor" && MANNERS[name]!.sandbox;
    entries.push({ row: { workload, name, version, role, sandbox, samples: [] }, run });
  };

  const empty = await freshPlace(bench, "floor");
  for (const floor of plan.floors) {
    enter("floor", floor, "Empty program", async () => {
      const { wallMs, peakMb } = await measure({ ...empty, argv: floor.argv });
      return { wallMs, peakMb };
    });
  }
  const agents = await Promise.all(
    [...plan.ours, ...plan.peers].map(async (agent) => ({ agent, place: await freshPlace(bench, agent.name) })),
  );
  for (const workload of workloads) {
    for (const { agent, place } of agents) {
      enter(
        plan.ours.includes(agent) ? "ours" : "peer",
        agent,
        workload.title,
        () => runAgent(bench, agent, place, workload),
      );
    }
  }

  // A first start fills the caches in an agent's home, which then stays. A failure shows again in the first round.
  for (const { agent, place } of agents) {
    await record(bench, { samples: [] }, () => runAgent(bench, agent, place, WORKLOADS[0]!));
  }
  // With long workloads in between, a machine may drop an idle program from its page cache before each short run.
  for (const [workload, turns] of Map.groupBy(entries, ({ row }) => row.workload)) {
    console.error(workload);
    for (let round = 0; round < plan.rounds; round++) for (const { row, run } of turns) await record(bench, row, run);
  }
  return withRatios(entries.map(({ row }) => ({ ...row, ...mediansOf(row) })));
}

async function runAgent({ server }: Bench, agent: Installed, place: Place, workload: Workload): Promise<Sample> {
  const manner = MANNERS[agent.name]!;
  const { args, homeFiles, env } = manner.launch({ home: place.home, url: server.url });
  await emptyFolder(place.cwd);
  await writeFiles(place.cwd, WORKSPACE);
  await writeFiles(place.home, Object.entries(homeFiles));
  const script = workload.script(manner);
  server.load(script, manner.api);

  const { wallMs, peakMb, output } = await measure({
    ...place,
    argv: [...agent.argv, ...args],
    env: { ...env, ...place.env },
  });
  const { firstRequestBytes, gapsMs } = server.checkedExchange();
  if (!output.includes(script.answer)) throw new Error("it did not print the whole answer");
  if (manner === MANNERS.binary && JSON.parse(output).enforcement?.kernel === "none") {
    throw new Error("this machine has no kernel sandbox for it");
  }
  return { wallMs, peakMb, firstRequestBytes, stepMs: median(gapsMs) };
}

export function withRatios(rows: readonly Row[]): Row[] {
  return rows.map((row) => {
    const peers = rows.flatMap(({ role, workload, wallMs }) =>
      role === "peer" && workload === row.workload ? wallMs ?? [] : []
    );
    return { ...row, ratio: ratio(row.wallMs, peers.length > 0 ? Math.min(...peers) : undefined) };
  });
}

export function labelOf({ name, version, role }: Row): string {
  if (role === "peer") return `${name === "python" ? "Python Agentao" : name === "codex" ? "Codex" : name} ${version}`;
  return role === "ours" ? `Agentao ${name}` : `${name}, Deno ${version}`;
}

export function comparisonTable(rows: readonly Row[]): string {
  return table(
    ["Workload", "Program", "Sandbox", "Wall ms", "To fastest peer", "Step ms", "Peak MB", "First request, bytes"],
    3,
    rows.map((row) => [
      row.workload,
      labelOf(row),
      row.role === "floor" ? "" : row.sandbox ? "on" : "off",
      row.error ? "failed" : figure(row.wallMs),
      figure(row.ratio, 2),
      figure(row.stepMs, 1),
      figure(row.peakMb),
      figure(row.firstRequestBytes),
    ]),
  );
}
