// Usage: deno task real-server [--only SERVER] [--api API] [--program FILE] [--server FILE] [--gguf FILE] [--threads N]
//                              [--runtime-from-npm]
// Runs the binary against llama.cpp, Ollama and LiteLLM, over every API. A tiny model may well fail a task, so what is
// checked is the exchange: that requests are accepted, and that calls, usage and errors are understood.
import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { messageOf } from "../../src/core/errors.ts";
import type { RunEvent } from "../../src/core/events.ts";
import type { Environment, JsonObject } from "../../src/base/json.ts";
import { parseArgs } from "node:util";
import { scratchFolder } from "../files.ts";
import { positiveInteger, script } from "../options.ts";
import { root, run } from "../shell.ts";
import { MODEL_API_NAMES } from "../../src/core/ports/model.ts";
import { startLiteLlm } from "./litellm.ts";
import { type LlamaOptions, startLlamaServer } from "./llama_server.ts";
import { startOllama } from "./ollama.ts";
import type { RealServer } from "./service.ts";

const NOTE = "The door code is 4172.";
const CONTEXT_TOKENS = 2048;

type Outcome = {
  replies: Extract<RunEvent, { type: "llm_call_completed" }>[];
  events: RunEvent[];
  error?: { type: string; message: string };
};
type Runner = (spec: JsonObject, variables?: Environment) => Promise<Outcome>;

type Check = { promise: string; verify(runSpec: Runner): Promise<void> };

type Server = { start(options: LlamaOptions): Promise<RealServer>; checks: Check[] };

const CHECKS = {
  toolLoop: {
    promise: "a call is run, and its result extends the prompt that the server has cached",
    async verify(runSpec) {
      const { replies: [first, second], events, error } = await runSpec({ prompt: "Read notes.txt" });
      assert.notEqual(error?.type, "runtime_error", error?.message);
      assert.ok(first?.tool_calls.length, `the model made no call, and said: ${first?.content}`);
      assert.ok(
        events.some((event) => event.type === "tool_completed" && event.content.includes(NOTE)),
        `nothing was read by ${JSON.stringify(first.tool_calls)}`,
      );
      assert.ok(second && second.prompt_tokens > first.prompt_tokens, "the result was not sent");
      assert.ok(second.cached_tokens >= first.prompt_tokens - 1, "the prompt had to be read again");
      assert.ok(!events.some(({ type }) => type === "llm_call_retrying"), "a request had to be repeated");
    },
  },
  anyCall: {
    promise: "a call is understood, and its result is accepted, whether or not its arguments were right",
    async verify(runSpec) {
      const { replies: [first, second], error } = await runSpec({ prompt: "Read notes.txt" });
      assert.equal(
        first?.tool_calls[0]?.name,
        "read_file",
        `the model made no call: ${first?.content ?? error?.message}`,
      );
      assert.ok(second && second.prompt_tokens > first.prompt_tokens, `the result was not sent: ${error?.message}`);
    },
  },
  cutOff: {
    promise: "a reply that is cut off is not taken for an answer",
    async verify(runSpec) {
      const { error } = await runSpec({ prompt: "Tell a long story." }, { LLM_MAX_TOKENS: "2" });
      assert.ok(
        ["length_truncated", "max_iterations"].includes(error?.type ?? ""),
        `the run ended with ${error?.message}`,
      );
    },
  },
  overflow: {
    promise: "a prompt beyond the window fails, and the window's size is named",
    async verify(runSpec) {
      const { error } = await runSpec({ prompt: "word ".repeat(2 * CONTEXT_TOKENS) }, { LLM_MAX_TOKENS: "16" });
      assert.match(error?.message ?? "", new RegExp(String(CONTEXT_TOKENS)));
    },
  },
  wrongKey: {
    promise: "a wrong key fails, and its variable is named",
    async verify(runSpec) {
      const { error } = await runSpec({ prompt: "Hello" }, { OPENAI_API_KEY: "not-the-key" });
      assert.match(error?.message ?? "", /OPENAI_API_KEY/);
    },
  },
  wrongModel: {
    promise: "a wrong model fails, and its variable is named",
    async verify(runSpec) {
      const { error } = await runSpec({ prompt: "Hello" }, { OPENAI_MODEL: "not-the-model" });
      assert.match(error?.message ?? "", /OPENAI_MODEL/);
    },
  },
} satisfies Record<string, Check>;

const { toolLoop, anyCall, cutOff, overflow, wrongKey, wrongModel } = CHECKS;

/**
 * llama.cpp answers to any model's name, and Ollama to any key. `toolLoop` is left out for Ollama: with no grammar to
 * hold it to the schema, the tiny model makes up the names of parameters.
 */
const SERVERS: Record<string, Server> = {
  "llama.cpp": { start: startLlamaServer, checks: [toolLoop, cutOff, overflow, wrongKey] },
  ollama: { start: startOllama, checks: [anyCall, cutOff, overflow, wrongModel] },
  litellm: { start: startLiteLlm, checks: [toolLoop, cutOff, overflow, wrongKey, wrongModel] },
};

/** The names that a flag chose, or all of them if it was not given. */
function chosen(flag: string, given: string[] | undefined, names: readonly string[]): readonly string[] {
  const unknown = given?.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new Error(`${flag} must be one of ${names.join(", ")}, not "${unknown}"`);
  return given ?? names;
}

function runner(program: string, folder: string, environment: Environment): Runner {
  return async (spec, variables) => {
    const file = join(folder, "task.json");
    await Deno.writeTextFile(file, JSON.stringify({ max_iterations: 2, tools: { enabled: ["read_file"] }, ...spec }));
    const { stdout, stderr } = await new Deno.Command(program, {
      args: ["run", "--spec", file, "--format", "jsonl", "--isolated"],
      cwd: folder,
      clearEnv: true,
      env: { HOME: folder, LLM_TEMPERATURE: "0", LLM_MAX_TOKENS: "200", ...environment, ...variables },
    }).output();
    const events = new TextDecoder().decode(stdout).split("\n").filter(Boolean).map((line) => JSON.parse(line));
    const { result } = events.pop() ?? {};
    assert.ok(result, `there was no result: ${new TextDecoder().decode(stderr)}`);
    return { events, replies: events.filter(({ type }) => type === "llm_call_completed"), error: result.error };
  };
}

async function built(runtimeFromNpm: boolean): Promise<string> {
  await run([Deno.execPath(), "task", "build", ...runtimeFromNpm ? ["--runtime-from-npm"] : []]);
  return join(root, "dist/agentao");
}

await script("real-server", async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      only: { type: "string", multiple: true },
      api: { type: "string", multiple: true },
      program: { type: "string" },
      server: { type: "string" },
      gguf: { type: "string" },
      threads: { type: "string", default: "1" },
      "runtime-from-npm": { type: "boolean", default: false },
    },
  });
  const servers = chosen("--only", values.only, Object.keys(SERVERS));
  const apis = chosen("--api", values.api, MODEL_API_NAMES);
  const program = values.program ? resolve(values.program) : await built(values["runtime-from-npm"]);
  await using scratch = await scratchFolder();
  await Deno.writeTextFile(join(scratch.path, "notes.txt"), NOTE);
  for (const name of servers) {
    const { start, checks } = SERVERS[name]!;
    await using server = await start({
      program: values.server,
      gguf: values.gguf,
      model: "smollm2",
      threads: positiveInteger("--threads", values.threads),
      contextTokens: CONTEXT_TOKENS,
    });
    for (const api of apis) {
      for (const { promise, verify } of checks) {
        const runSpec = runner(program, scratch.path, { ...server.environment, OPENAI_API: api });
        const problem = await verify(runSpec).catch(messageOf);
        console.log(
          problem ? `FAILED ${name}, ${api}: ${promise}\n  ${problem}` : `ok     ${name}, ${api}: ${promise}`,
        );
        if (problem) Deno.exitCode = 1;
      }
    }
  }
});
