import { join } from "node:path";
import { emptyFolder } from "../../files.ts";
import { type Bench, freshPlace, takeTurns } from "../bench.ts";
import { mediansOf, ratio, type Sample, type Series } from "../samples.ts";
import { figure, table } from "../table.ts";
import { borrowFixture } from "../fixtures.ts";
import { RUN_CASES } from "./run_cases.ts";
import type { Case, Scene } from "./scene.ts";
import { TOOL_CASES } from "./tool_cases.ts";
import { BINARY, type Tools } from "./ways.ts";

export type ScalePlan = {
  tools: Tools;
  /** Whether the ten-times fixtures are kept between runs, as the others are. */
  keepsAll: boolean;
  cases: string[];
  sizes: string[];
  ways: string[];
};

export type ScaleRow = Series & Partial<Sample> & { name: string; size: string; input: string; through: string };

type Size = { name: string; countOf(counts: Case["counts"]): number; isKept: boolean };

export const CASES: readonly Case[] = [...TOOL_CASES, ...RUN_CASES];

/** The kept fixtures take about 2 GB. The ten-times ones take 17 GB, so by default only one exists at a time. */
export const SIZES: readonly Size[] = [
  { name: "small", countOf: ([small]) => small, isKept: true },
  { name: "large", countOf: ([, large]) => large, isKept: true },
  { name: "ten-times", countOf: ([, large]) => 10 * large, isKept: false },
];

export async function measureAtScale(bench: Bench, plan: ScalePlan): Promise<ScaleRow[]> {
  const rows: ScaleRow[] = [];
  const passing = join(bench.scratch, "fixtures");
  let previous: Case | undefined;
  for (const feature of CASES.filter(({ name }) => plan.cases.includes(name))) {
    if (feature.fixture !== previous?.fixture) await emptyFolder(passing);
    previous = feature;
    for (const size of SIZES.filter(({ name }) => plan.sizes.includes(name))) {
      rows.push(
        ...await measureCase(bench, plan, feature, size, size.isKept || plan.keepsAll ? bench.fixtures : passing),
      );
    }
  }
  return rows;
}

async function measureCase(
  bench: Bench,
  plan: ScalePlan,
  feature: Case,
  size: Size,
  store: string,
): Promise<ScaleRow[]> {
  const count = size.countOf(feature.counts);
  const input = `${figure(count)} ${feature.unit}`;
  const entries = feature.through.filter(({ name }) => plan.ways.includes(name)).map((way) => {
    const row: ScaleRow = { name: feature.name, size: size.name, input, through: way.name, samples: [] };
    return { way, row };
  });
  if (entries.length === 0) return [];
  console.error(`${feature.name}: ${input}`);
  const place = await freshPlace(bench, "scale");
  using fixture = feature.fixture && await borrowFixture(store, feature.fixture, count);
  place.cwd = fixture?.path ?? place.cwd;
  const scene: Scene = { count, place, server: bench.server, tools: plan.tools, way: BINARY };

  let prepared: Promise<unknown> | undefined;
  await takeTurns(
    bench,
    entries.map(({ way, row }) => ({
      series: row,
      async run() {
        await (prepared ??= feature.prepare?.(scene));
        return await feature.run({ ...scene, way });
      },
    })),
  );
  return entries.map(({ row }) => ({ ...row, ...mediansOf(row) }));
}

export function scaleTable(rows: readonly ScaleRow[]): string {
  return table(
    ["Case", "Input", "Through", "Wall ms", "Peak MB", "Step ms", "Step to bare rg or wc"],
    3,
    rows.map((row) => [
      row.name,
      row.input,
      row.through,
      row.error ? "failed" : figure(row.wallMs),
      figure(row.peakMb),
      figure(row.stepMs, 1),
      figure(ratio(row.stepMs, row.bareMs), 2),
    ]),
  );
}
