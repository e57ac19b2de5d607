// What more tries cost and buy. The runs are real, but the model is scripted and its success rates are assumed.
import { type Envelope, runSpec, type SpecCandidates } from "../../mod.ts";
import { callTool, say, scriptedModel } from "../../testing.ts";
import { emptyFolder, scratchFolder, writeFiles } from "../files.ts";
import { times } from "./script.ts";
import { figure, table } from "./table.ts";

type Model = "cheap" | "dear";

/** Tries at one task are not independent, since a hard task is hard each time. So tasks come in kinds. */
const ASSUMED_TASKS: readonly ({ name: string; share: number } & Record<Model, number>)[] = [
  { name: "easy", share: 0.3, cheap: 0.8, dear: 0.95 },
  { name: "medium", share: 0.4, cheap: 0.25, dear: 0.7 },
  { name: "hard", share: 0.3, cheap: 0, dear: 0.15 },
];
const ASSUMED_PRICES = { cheap: { input: 0.3, output: 1.2 }, dear: { input: 3, output: 15 } };
/** Each try makes two requests. */
const ASSUMED_USAGE = { promptTokens: 50_000, completionTokens: 2_500 };

const PLANS: readonly (readonly Model[])[] = [
  ["cheap"],
  ["cheap", "cheap"],
  ["cheap", "cheap", "cheap", "cheap"],
  ["cheap", "cheap", "dear"],
  ["dear"],
];

/** The chance that the try at this index is the first to pass. The index after the last stands for none. */
function chanceOfFirstPass(plan: readonly Model[], index: number): number {
  return ASSUMED_TASKS.reduce((sum, task) => {
    const earlierFail = plan.slice(0, index).reduce((chance, model) => chance * (1 - task[model]), 1);
    return sum + task.share * earlierFail * (index < plan.length ? task[plan[index]!] : 1);
  }, 0);
}

/** Gives the report as Markdown. */
export async function simulateCandidates(): Promise<string> {
  await using scratch = await scratchFolder();
  const [work, home] = [`${scratch.path}/work`, `${scratch.path}/home`];
  await emptyFolder(home);

  /** One real run, in which the try at index `passing` writes the right answer. */
  async function play(passing: number, candidates: SpecCandidates): Promise<Envelope> {
    const steps = times(passing + 1, (index) => [
      callTool("write_file", { file_path: "answer", content: index === passing ? "42\n" : "43\n" }),
      say("Done"),
    ]).flat().map((step) => ({ ...step, usage: ASSUMED_USAGE }));
    await writeFiles(work, [["answer", "41\n"]]);
    const result = await runSpec({
      prompt: "Correct the answer",
      cwd: work,
      verify: { commands: ["grep -q 42 answer"], attempts: 1 },
      sandbox: { required: false },
      output: { patch: `${scratch.path}/fix.patch` },
      candidates,
    }, { llmClient: scriptedModel(steps), environment: { PATH: Deno.env.get("PATH") ?? "", HOME: home } });
    if (result.error && result.error.type !== "verification_failed") throw new Error(result.error.message);
    return result;
  }

  // Each way in which a plan can end is run once and weighed by its chance, so there is no sampling error.
  const rows = [];
  for (const plan of PLANS) {
    const models = plan.map((model) => ({ pricing: ASSUMED_PRICES[model] }));
    let [solved, tries, cost] = [0, 0, 0];
    for (let passing = 0; passing <= plan.length; passing++) {
      const { status, candidates, usage } = await play(passing, { models });
      const chance = chanceOfFirstPass(plan, passing);
      solved += status === "ok" ? chance : 0;
      tries += chance * candidates!.length;
      cost += chance * usage!.cost_usd!;
    }
    rows.push([
      plan.join(", "),
      `${figure(100 * solved)}%`,
      figure(tries, 2),
      figure(cost, 3),
      figure(cost / solved, 3),
    ]);
  }

  const prices = (model: Model) => `${model} ${ASSUMED_PRICES[model].input} and ${ASSUMED_PRICES[model].output}`;
  return [
    "SIMULATION: no real model was asked. These chances that one try passes are assumed:",
    table(
      ["Tasks", "Share", "cheap", "dear"],
      1,
      ASSUMED_TASKS.map((
        { name, share, cheap, dear },
      ) => [name, ...[share, cheap, dear].map((n) => `${figure(100 * n)}%`)]),
    ),
    `So are ${figure(2 * ASSUMED_USAGE.promptTokens)} tokens in and ${
      figure(2 * ASSUMED_USAGE.completionTokens)
    } out ` +
    `for a try, and the USD for a million of each: ${prices("cheap")}, ${prices("dear")}.`,
    table(["Tries", "Solved", "Mean tries", "USD a task", "USD a solved task"], 1, rows),
  ].join("\n\n");
}
