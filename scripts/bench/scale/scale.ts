import { join } from "node:path";
import { emptyFolder } from "../../files.ts";
import { type Bench, freshPlace, takeTurns } from "../bench.ts";
import { borrowFixture } from "../fixtures.ts";
import { mediansOf, ratio, type Sample, type Series } from "../samples.ts";
import { type Cell, figure, grid, table } from "../table.ts";
import { CHANGE_CASES } from "./change_cases.ts";
import { FORGE_CASES } from "./forge_cases.ts";
import { RUN_CASES } from "./run_cases.ts";
import type { Case, Scene } from "./scene.ts";
import { TOOL_CASES } from "./tool_cases.ts";
import { BINARY, type Tools } from "./ways.ts";

export type ScalePlan = {
  tools: Tools;
  /** Whether the fixtures of every size are kept between runs. By default only those of a case's own sizes are. */
  keepsAll: boolean;
  cases: string[];
  /** By default each case has its own. */
  sizes?: string[];
  ways: string[];
};

export type ScaleRow = Series & Partial<Sample> & { title: string; input: string; through: string };

export const CASES: readonly Case[] = [...CHANGE_CASES, ...FORGE_CASES, ...TOOL_CASES, ...RUN_CASES];

export const SIZES: readonly { name: string; countOf(counts: Case["counts"]): number }[] = [
  { name: "small", countOf: ([small]) => small },
  { name: "large", countOf: ([, large]) => large },
  { name: "ten-times", countOf: ([, large]) => 10 * large },
];

export async function measureAtScale(bench: Bench, plan: ScalePlan): Promise<ScaleRow[]> {
  const rows: ScaleRow[] = [];
  const passing = join(bench.scratch, "fixtures");
  let previous: Case | undefined;
  for (const feature of CASES.filter(({ name }) => plan.cases.includes(name))) {
    if (feature.fixture !== previous?.fixture) await emptyFolder(passing);
    previous = feature;
    const ownSizes = feature.sizes ?? ["large"];
    const measured: ScaleRow[] = [];
    for (const { name, countOf } of SIZES.filter(({ name }) => (plan.sizes ?? ownSizes).includes(name))) {
      const store = plan.keepsAll || ownSizes.includes(name) ? bench.fixtures : passing;
      measured.push(...await measureCase(bench, plan, feature, countOf(feature.counts), store));
    }
    if (measured.length > 0) console.error(`${detailsTable(feature, measured)}\n`);
    rows.push(...measured);
  }
  return rows;
}

async function measureCase(
  bench: Bench,
  { ways, tools }: ScalePlan,
  feature: Case,
  count: number,
  store: string,
): Promise<ScaleRow[]> {
  const through = feature.through.filter(({ name }) => ways.includes(name));
  if (through.length === 0) return [];
  const place = await freshPlace(bench, "scale");
  using fixture = feature.fixture && await borrowFixture(store, feature.fixture, feature.fixtureCount ?? count);
  place.cwd = fixture?.path ?? place.cwd;
  const scene: Scene = { count, place, server: bench.server, tools, way: BINARY };

  let prepared: Promise<unknown> | undefined;
  const input = `${figure(count)} ${count === 1 ? feature.unit.replace(/s$/, "") : feature.unit}`;
  const turns = through.map((way) => ({
    series: { title: feature.title, input, through: way.title, samples: [] },
    async run() {
      await (prepared ??= feature.prepare?.(scene));
      return await feature.run({ ...scene, way });
    },
  }));
  await takeTurns(bench, turns);
  return turns.map(({ series }) => ({ ...series, ...mediansOf(series) }));
}

const wallOf = ({ error, wallMs }: ScaleRow) => error ? "failed" : figure(wallMs);

function detailsTable({ name }: Case, rows: readonly ScaleRow[]): string {
  return table(
    [name, "Through", "Runs", "Wall ms", "CPU ms", "Harness CPU ms", "Largest MB", "Step ms", "Step to bare rg or wc"],
    2,
    rows.map((row) => [
      row.input,
      row.through,
      figure(row.samples.length),
      wallOf(row),
      figure(row.cpuMs),
      figure(row.harnessMs),
      figure(row.peakMb),
      figure(row.stepMs, 1),
      figure(ratio(row.stepMs, row.bareMs), 2),
    ]),
  );
}

/** The wall times, and the memory of each long run. */
export function scaleTables(rows: readonly ScaleRow[]): string[] {
  const cells = (chosen: readonly ScaleRow[], unit: string, text: (row: ScaleRow) => string): Cell[] =>
    chosen.map((row) => ({ labels: [row.title, row.input], column: `${row.through}, ${unit}`, text: text(row) }));
  const binary = rows.filter(({ through }) => through === BINARY.title);
  const tenths = rows.flatMap(({ input, samples }) =>
    samples[0]?.tenthsMb?.map((megabytes, tenth) => ({
      labels: [input],
      column: `${10 * (tenth + 1)}%`,
      text: figure(megabytes),
    })) ?? []
  );
  return [
    grid(["Case", "Input"], [...cells(rows, "ms", wallOf), ...cells(binary, "MB", ({ peakMb }) => figure(peakMb))]),
    ...tenths.length > 0 ? [grid(["Peak MB in each tenth of"], tenths)] : [],
  ];
}
