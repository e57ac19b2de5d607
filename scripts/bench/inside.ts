// The half of the benchmark that runs in the network namespace. Its one argument is the plan, as JSON.
import { cpus } from "node:os";
import { interruption, script } from "../options.ts";
import { run } from "../shell.ts";
import type { Settings } from "./bench.ts";
import { requireLoopbackOnly } from "./isolation.ts";
import { ModelServer } from "./model_server.ts";
import type { Lineup } from "./peers/agents.ts";
import { chartOf } from "./peers/chart.ts";
import { compare, type ComparisonPlan, comparisonTables } from "./peers/compare.ts";
import type { Series } from "./samples.ts";
import { measureAtScale, type ScalePlan, scaleTables } from "./scale/scale.ts";
import { withTable } from "./table.ts";

export type Plan = {
  settings: Settings;
  json?: boolean;
  page?: string;
  comparison?: ComparisonPlan;
  tokens?: Lineup;
  scale?: ScalePlan;
};

await script("bench", async () => {
  requireLoopbackOnly(Deno.networkInterfaces());
  const plan: Plan = JSON.parse(Deno.args[0]!);
  await using server = new ModelServer();
  const bench = { ...plan.settings, server, signal: interruption() };
  if (plan.comparison) {
    const rows = await compare(bench, plan.comparison);
    await report(plan, rows, comparisonTables(rows), ({ workload, agent }) => `${workload}, ${agent}`);
    if (plan.page) await writeFormatted(plan.page.replace(/(\.md)?$/, ".svg"), chartOf(rows));
  }
  if (plan.tokens) {
    // The tokenizer is large, and a larger process takes longer to start the programs that it times.
    const { countInputTokens, tokenTable } = await import("./tokens/tokens.ts");
    const rows = await countInputTokens(bench, plan.tokens);
    await report(plan, rows, [tokenTable(rows)], ({ job, model, agent }) => `${job}, ${model}, ${agent}`);
  }
  if (plan.scale) {
    const rows = await measureAtScale(bench, plan.scale);
    await report(plan, rows, scaleTables(rows), ({ title, input, through }) => `${title}, ${input}, ${through}`);
  }
});

async function report<T extends Series>(
  { json, page }: Plan,
  rows: readonly T[],
  tables: readonly string[],
  nameOf: (row: T) => string,
): Promise<void> {
  const processors = cpus();
  const memory = `${Math.round(Deno.systemMemoryInfo().total / 2 ** 30)} GiB`;
  const machine = `${processors.length} cores of ${processors[0]?.model}, ${memory}, Linux ${Deno.osRelease()}`;
  (json ? console.error : console.log)([...tables, `Measured on ${machine}.`].join("\n\n"));
  if (json) console.log(JSON.stringify({ machine, rows }, null, 2));
  for (const row of rows.filter(({ error }) => error)) {
    console.error(`bench: ${nameOf(row)}: ${row.error}`);
    Deno.exitCode = 1;
  }
  if (page) await writeFormatted(page, tables.reduce(withTable, await Deno.readTextFile(page)));
}

async function writeFormatted(path: string, text: string): Promise<void> {
  await Deno.writeTextFile(path, text);
  await run([Deno.execPath(), "fmt", "--quiet", path]);
}
