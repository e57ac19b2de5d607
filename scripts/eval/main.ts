// Usage: deno task eval [--suite bugs|small] [--task NAME]... [--check] [--binary FILE] [--json]
//                       [--requests N] [--time DURATION] [--candidates N] [--escalate MODEL] [--pricing IN,OUT[,CACHED]]
//                       [--out DIR] [--logs DIR] [--cache DIR] [--unreadable PATH]...
//                       [--local [--server FILE] [--gguf FILE] [--threads N]]
// Scores the model that the environment names, or with --local one that llama.cpp runs here. See docs/evaluation.md.
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import type { PricingSettings } from "../../mod.ts";
import { withCandidateFlags } from "../../src/run/spec/candidates.ts";
import { scratchFolder } from "../files.ts";
import { chosen, interruption, positiveInteger, script } from "../options.ts";
import { startLlamaServer } from "../real_server/llama_server.ts";
import { root, toolsFolder } from "../shell.ts";
import { BUGS, bugTasks } from "./bugs/tasks.ts";
import { reportOf, reportOfTask, summaryLines, taskLine, type TaskReport } from "./report.ts";
import { checkTask, runTask, whyInconclusive } from "./run_task.ts";
import { SMALL_TASKS } from "./small/tasks.ts";

const LOCAL_CONTEXT_TOKENS = 16_384;
const LOCAL_SETTINGS = {
  AGENTAO_CONTEXT_TOKENS: `${LOCAL_CONTEXT_TOKENS}`,
  LLM_TEMPERATURE: "0",
  LLM_MAX_TOKENS: "200",
  // One call a reply, or the model edits a file before it has seen it. llama.cpp ignored `parallel_tool_calls` here.
  LLM_EXTRA_BODY: '{"stop": ["</function_call>"]}',
};

const SUITES = [{ name: "bugs", tasks: BUGS }, { name: "small", tasks: SMALL_TASKS }];
const FROM_SOURCE = [Deno.execPath(), "run", "-A", "--no-check", "--config", `${root}deno.json`, `${root}cli.ts`];

function chosenNames(suites: string[] | undefined, tasks: string[] | undefined, defaultSuite: string): Set<string> {
  // A task that is named is looked for in every suite.
  const searched = chosen("--suite", suites ?? (tasks ? undefined : [defaultSuite]), SUITES);
  const known = searched.flatMap((suite): readonly { name: string }[] => suite.tasks);
  return new Set(chosen("--task", tasks, known).map(({ name }) => name));
}

function parsePricing(text: string): PricingSettings {
  if (!/^\d+(\.\d+)?(,\d+(\.\d+)?){1,2}$/.test(text)) {
    throw new Error(`--pricing must be two or three prices, such as 1.25,10 or 1.25,10,0.125, and is "${text}"`);
  }
  const [input, output, cached_input] = text.split(",").map(Number);
  return { input: input!, output: output!, cached_input };
}

await script("eval", async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      suite: { type: "string", multiple: true },
      task: { type: "string", multiple: true },
      check: { type: "boolean", default: false },
      binary: { type: "string" },
      requests: { type: "string" },
      time: { type: "string" },
      candidates: { type: "string" },
      escalate: { type: "string" },
      pricing: { type: "string" },
      out: { type: "string" },
      logs: { type: "string" },
      cache: { type: "string", default: join(toolsFolder, "eval") },
      unreadable: { type: "string", multiple: true, default: [] },
      json: { type: "boolean", default: false },
      local: { type: "boolean", default: false },
      server: { type: "string" },
      gguf: { type: "string" },
      threads: { type: "string", default: "1" },
    },
  });
  const { check, local, escalate, out, logs, cache, gguf } = values;
  const names = chosenNames(values.suite, values.task, local ? "small" : "bugs");
  const count = values.candidates === undefined ? undefined : positiveInteger("--candidates", values.candidates);
  const threads = positiveInteger("--threads", values.threads);
  if (!local && (values.server || gguf)) throw new Error("--server and --gguf need --local");
  if (check && (local || count || escalate)) {
    throw new Error("--check uses no model, so it cannot go with --local, --candidates or --escalate");
  }
  const settings = {
    program: values.binary ? [await Deno.realPath(values.binary)] : FROM_SOURCE,
    requests: values.requests === undefined ? undefined : positiveInteger("--requests", values.requests),
    time: values.time ?? (local ? "2h" : undefined),
    candidates: count || escalate ? withCandidateFlags({}, { count, escalate }) : undefined,
    pricing: values.pricing === undefined ? undefined : parsePricing(values.pricing),
    // The cache holds the later releases, and what an earlier evaluation kept may hold its solutions.
    unreadable: [cache, out, logs, ...values.unreadable].flatMap((path) => path ? resolve(path) : []),
  };
  for (const folder of [out, logs]) if (folder) await Deno.mkdir(folder, { recursive: true });

  const isChosen = ({ name }: { name: string }) => names.has(name);
  const tasks = [...await bugTasks(BUGS.filter(isChosen), resolve(cache)), ...SMALL_TASKS.filter(isChosen)];
  await using scratch = await scratchFolder();
  await using server = local
    ? await startLlamaServer({
      program: values.server,
      gguf,
      threads,
      model: "smollm3",
      contextTokens: LOCAL_CONTEXT_TOKENS,
    })
    : undefined;
  const signal = interruption();
  const environment = server &&
    { ...LOCAL_SETTINGS, ...Deno.env.toObject(), ...server.environment, LLM_PROVIDER: "OPENAI" };

  const reports: TaskReport[] = [];
  for (const task of tasks) {
    const outcome = await (check ? checkTask : runTask)(task, {
      ...settings,
      // One folder for all tasks keeps the prompt's start the same, and so in the server's cache.
      folder: scratch.path,
      out: out && resolve(out, task.name),
      logFile: logs && resolve(logs, `${task.name}.jsonl`),
      environment,
      signal,
    });
    const reason = whyInconclusive(outcome);
    if (reason) throw new Error(`No score, since ${task.name} could not run: ${reason}`);
    const report = reportOfTask(task, outcome);
    reports.push(report);
    console.error(taskLine(report));
    if (check && !report.passed) console.error(outcome.result.error?.message);
  }

  const report = reportOf(reports);
  const { passed, total } = report;
  if (check && passed < total) Deno.exitCode = 1;
  if (values.json) console.log(JSON.stringify(report, null, 2));
  else if (check) console.log(`${passed} of ${total} tasks fail untouched and pass with their solution`);
  else console.log(summaryLines(report).join("\n"));
});
