import { type Bench, freshPlace, record, takeTurns } from "../bench.ts";
import { borrowFixture } from "../fixtures.ts";
import { measure } from "../measure.ts";
import { mediansOf, ratio, type Sample, type Series } from "../samples.ts";
import { type Cell, figure, grid, table } from "../table.ts";
import { AGENTS, type Contestant, contestantsOf, isOurs, type Lineup, runAgent } from "./agents.ts";
import type { Installed } from "./install.ts";
import { ONE_REQUEST, type Workload, WORKLOADS } from "./workloads.ts";

export type ComparisonPlan = Lineup & {
  /** An empty program on each of our runtimes. */
  floors: Installed[];
  workloads: string[];
};

export type Row = Series & Partial<Sample> & {
  workload: string;
  goal?: number;
  agent: string;
  isOurs: boolean;
  /** The peak of all its processes together, from a run of its own. */
  allProcessesMb?: number;
  /** The wall time as a share of the fastest peer's. */
  ratio?: number;
};

export const EMPTY_PROGRAM = { name: "empty", title: "An empty program" } as const;

export async function compare(bench: Bench, plan: ComparisonPlan): Promise<Row[]> {
  const agents = await contestantsOf(bench, plan);
  // A first start fills the caches in an agent's home, which then stays. A failure shows again in the first round.
  for (const agent of agents) await record(bench, { samples: [] }, () => runAgent(bench, agent, ONE_REQUEST));

  const rows = await measureFloors(bench, plan);
  for (const workload of WORKLOADS.filter(({ name }) => plan.workloads.includes(name))) {
    const measured = await compareOn(bench, workload, agents);
    console.error(`${detailsTable(workload, measured)}\n`);
    rows.push(...measured);
  }
  return rows;
}

async function measureFloors(bench: Bench, { floors }: ComparisonPlan): Promise<Row[]> {
  const place = await freshPlace(bench, "floor");
  const turns = floors.map(({ name, argv }) => {
    const agent = AGENTS.find((agent) => agent.name === name)!.title;
    const series: Row = { workload: EMPTY_PROGRAM.title, agent, isOurs: true, samples: [] };
    return { series, run: async () => (await measure({ ...place, argv })).sample };
  });
  await takeTurns(bench, turns);
  return turns.map(({ series }) => ({ ...series, ...mediansOf(series), allProcessesMb: mediansOf(series).peakMb }));
}

async function compareOn(bench: Bench, workload: Workload, agents: Contestant[]): Promise<Row[]> {
  using fixture = workload.fixture && await borrowFixture(bench.fixtures, ...workload.fixture);
  const turns = agents.filter(({ workloads }) => workloads?.includes(workload) ?? true).map((agent) => {
    const series: Row = {
      workload: workload.title,
      goal: workload.goal,
      agent: agent.title,
      isOurs: isOurs(agent),
      samples: [],
    };
    const place = { ...agent.place, cwd: fixture?.path ?? agent.place.cwd };
    const run = (watchesMemory = false) => runAgent(bench, { ...agent, place: { ...place, watchesMemory } }, workload);
    return { series, run };
  });
  // The run for memory is not timed, so it also brings the program and the workspace into the page cache.
  for (const { series, run } of turns) {
    await record(bench, series, () => run(true));
    series.allProcessesMb = series.samples.pop()?.peakMb;
  }
  await takeTurns(bench, turns);
  return withRatios(turns.map(({ series }) => ({ ...series, ...mediansOf(series) })));
}

/** The rows are those of one workload. */
export function withRatios(rows: readonly Row[]): Row[] {
  const peers = rows.flatMap(({ isOurs, wallMs }) => isOurs ? [] : wallMs ?? []);
  return rows.map((row) => ({ ...row, ratio: ratio(row.wallMs, peers.length > 0 ? Math.min(...peers) : undefined) }));
}

function detailsTable({ name }: Workload, rows: readonly Row[]): string {
  return table(
    [name, "Runs", "Wall ms", "To fastest peer", "Step ms", "CPU ms", "Harness CPU ms", "Largest MB", "All MB"],
    1,
    rows.map((row) => [
      row.agent,
      figure(row.samples.length),
      row.error ? "failed" : figure(row.wallMs),
      figure(row.ratio, 2),
      figure(row.stepMs, 1),
      figure(row.cpuMs),
      figure(row.harnessMs),
      figure(row.peakMb),
      figure(row.allProcessesMb),
    ]),
  );
}

export function comparisonTables(rows: readonly Row[]): string[] {
  const cells = (text: (row: Row) => string): Cell[] =>
    rows.map((row) => ({ labels: [row.workload], column: row.agent, text: row.error ? "failed" : text(row) }));
  const share = ({ isOurs, ratio }: Row) => isOurs && ratio !== undefined ? ` (${figure(ratio, 2)})` : "";
  const goals = rows.map(({ workload, goal }) => ({ labels: [workload], column: "Goal", text: figure(goal, 2) }));
  return [
    grid(["Wall time, ms"], [...goals, ...cells((row) => figure(row.wallMs) + share(row))]),
    grid(["Peak memory, MB"], cells((row) => figure(row.allProcessesMb))),
  ];
}
