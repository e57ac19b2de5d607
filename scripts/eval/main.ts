// Usage: deno task eval [--task NAME]... [--requests N] [--time DURATION] [--logs DIR] [--json]
//                       [--candidates N] [--escalate MODEL]
//                       [--local [--server FILE] [--gguf FILE] [--threads N]]
// Scores the model that the environment names, or with --local one that llama.cpp runs here. See docs/evaluation.md.
import { resolve } from "node:path";
import type { Envelope, Failure } from "../../mod.ts";
import { parseArgs } from "node:util";
import { scratchFolder } from "../files.ts";
import { chosen, interruption, positiveInteger, script } from "../options.ts";
import { startLlamaServer } from "../real_server/llama_server.ts";
import { withCandidateFlags } from "../../src/run/spec/candidates.ts";
import { scoresByTries } from "./by_tries.ts";
import { runTask, TASKS } from "./run_task.ts";

const LOCAL_CONTEXT_TOKENS = 16_384;
const LOCAL_SETTINGS = {
  AGENTAO_CONTEXT_TOKENS: `${LOCAL_CONTEXT_TOKENS}`,
  LLM_TEMPERATURE: "0",
  LLM_MAX_TOKENS: "200",
  // One call a reply, or the model edits a file before it has seen it. llama.cpp ignored `parallel_tool_calls` here.
  LLM_EXTRA_BODY: '{"stop": ["</function_call>"]}',
};

/** A failure that says nothing about the model, since the endpoint, the settings or this machine are at fault. */
function findInconclusive({ error, candidates = [] }: Envelope): Failure | undefined {
  return [error, ...candidates.map((one) => one.error)].find((failure) =>
    ["runtime_error", "invalid_spec", "sandbox_unavailable", "interrupted"].includes(failure?.type ?? "")
  );
}

await script("eval", async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      task: { type: "string", multiple: true },
      requests: { type: "string", default: "12" },
      time: { type: "string" },
      candidates: { type: "string" },
      escalate: { type: "string" },
      logs: { type: "string" },
      json: { type: "boolean", default: false },
      local: { type: "boolean", default: false },
      server: { type: "string" },
      gguf: { type: "string" },
      threads: { type: "string", default: "1" },
    },
  });
  const tasks = chosen("--task", values.task, TASKS);
  const maxRequests = positiveInteger("--requests", values.requests);
  const count = values.candidates === undefined ? undefined : positiveInteger("--candidates", values.candidates);
  const { escalate } = values;
  const candidates = count || escalate ? withCandidateFlags({}, { count, escalate }) : undefined;
  const threads = positiveInteger("--threads", values.threads);
  const { server: program, gguf, logs, time = values.local ? "2h" : "5m" } = values;
  if (!values.local && (program || gguf)) throw new Error("--server and --gguf need --local");
  if (logs) await Deno.mkdir(logs, { recursive: true });

  await using scratch = await scratchFolder();
  await using server = values.local
    ? await startLlamaServer({ program, gguf, threads, model: "smollm3", contextTokens: LOCAL_CONTEXT_TOKENS })
    : undefined;
  const signal = interruption();
  const environment = server
    ? { ...LOCAL_SETTINGS, ...Deno.env.toObject(), ...server.environment, LLM_PROVIDER: "OPENAI" }
    : Deno.env.toObject();

  const results = [];
  for (const task of tasks) {
    const logFile = logs && resolve(logs, `${task.name}.jsonl`);
    // One folder for all tasks keeps the prompt's start the same, and so in the server's cache.
    const result = await runTask(task, {
      folder: scratch.path,
      maxRequests,
      time,
      candidates,
      environment,
      logFile,
      signal,
    });
    const inconclusive = findInconclusive(result);
    if (inconclusive) throw new Error(`No score, since ${task.name} could not run: ${inconclusive.message}`);
    const passed = result.status === "ok";
    results.push({ name: task.name, kind: task.kind, passed, result });
    const cost = `${result.tool_calls} calls, ${Math.round(result.duration_ms / 1000)} s`;
    const columns = [passed ? "pass" : "FAIL", task.kind.padEnd(8), task.name.padEnd(22), cost.padEnd(16)];
    if (result.candidates) columns.push(`${result.candidates.length} tries`);
    console.error([...columns, result.error?.type ?? ""].join("  ").trimEnd());
  }

  const model = results[0]!.result.candidates?.[0]?.model ?? results[0]!.result.model;
  const passed = results.filter(({ passed }) => passed).length;
  const byTries = candidates && scoresByTries(results.map(({ result }) => result));
  const total = results.length;
  if (values.json) {
    return console.log(JSON.stringify({ model, passed, total, by_tries: byTries, tasks: results }, null, 2));
  }
  console.log(`${model}: ${passed} of ${total} tasks passed`);
  for (const { tries, passed, tokens, cost_usd } of byTries ?? []) {
    const cost = cost_usd === undefined ? "" : `, ${cost_usd} USD`;
    console.log(`  up to try ${tries}: ${passed} of ${total}, ${tokens} tokens${cost}`);
  }
});
