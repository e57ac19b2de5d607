import { join } from "node:path";
import type { Envelope, Failure, PricingSettings, RunEvent, Spec, SpecCandidates } from "../../mod.ts";
import { emptyFolder } from "../files.ts";
import type { Folders, Task } from "./task.ts";

export type TaskOptions = {
  /** The command that starts Agentao. */
  program: readonly string[];
  /** The task is built here. What the folder holds is removed first. */
  folder: string;
  /** Variables to add to our own. */
  environment?: Record<string, string>;
  requests?: number;
  time?: string;
  candidates?: SpecCandidates;
  pricing?: PricingSettings;
  /** Paths to hide from the model, since they may hold a solution. */
  unreadable?: string[];
  /** Where to keep the run's result folder and its events. */
  out?: string;
  logFile?: string;
  signal?: AbortSignal;
};

/** A run's result, and the number of requests that the model answered in it. */
export type Outcome = { result: Envelope; steps: number };

/** Failures that say nothing about the model, since the endpoint, the settings or this machine are at fault. */
const INCONCLUSIVE: readonly Failure["type"][] = [
  "runtime_error",
  "invalid_spec",
  "sandbox_unavailable",
  "setup_failed",
  "interrupted",
];

/** Gives the model one task in a fresh workspace. It is solved if the result's status is `ok`. */
export async function runTask(task: Task, options: TaskOptions): Promise<Outcome> {
  const spec = await task.build(await emptyFolders(options.folder));
  return await runProgram(task, spec, [], options);
}

/** Plays a task's reference solution in place of a model, after a run of its checks on the untouched workspace. */
export async function checkTask(task: Task, options: TaskOptions): Promise<Outcome> {
  const folders = await emptyFolders(options.folder);
  const spec = await task.build(folders);
  const replies = [{ tool_calls: await task.solve(folders) }, { content: "Done." }];
  const script = join(options.folder, "solution.jsonl");
  const lines = replies.map((payload) => `${JSON.stringify({ kind: "llm_call_completed", payload })}\n`);
  await Deno.writeTextFile(script, lines.join(""));
  const verify = { ...spec.verify, before: "fail", attempts: 1 } as const;
  return await runProgram(task, { ...spec, verify }, ["--playback", script], options);
}

/** Why the outcome can count neither as solved nor as failed, if that is so. */
export function whyInconclusive({ result }: Outcome): string | undefined {
  if (result.proof?.before === "passed") return "its checks pass without any change";
  const failures = [result, ...result.candidates ?? []].map(({ error }) => error);
  return failures.find((failure) => failure && INCONCLUSIVE.includes(failure.type))?.message;
}

async function emptyFolders(folder: string): Promise<Folders> {
  await emptyFolder(folder);
  const folders = { workspace: join(folder, "workspace"), support: join(folder, "support") };
  for (const path of Object.values(folders)) await Deno.mkdir(path);
  return folders;
}

async function runProgram(task: Task, taskSpec: Spec, flags: string[], options: TaskOptions): Promise<Outcome> {
  const { program, folder, candidates, pricing, unreadable, out = join(folder, "result"), signal } = options;
  const spec: Spec = {
    ...taskSpec,
    cwd: join(folder, "workspace"),
    tools: { disabled: ["web_fetch", "web_search"] },
    sandbox: { unreadable },
    max_iterations: options.requests ?? task.limits.requests,
    budget: { time: options.time ?? task.limits.time },
    candidates,
    pricing,
  };
  const specFile = join(folder, "task.json");
  await Deno.writeTextFile(specFile, JSON.stringify(spec, null, 2));
  const { logFile = join(folder, "events.jsonl") } = options;
  // The program appends to the log, and an earlier run's requests must not be counted.
  await Deno.writeTextFile(logFile, "", { mode: 0o600 });

  signal?.throwIfAborted();
  const outputFlags = ["--format", "json", "--quiet", "--out", out, "--log-file", logFile];
  const { code, stdout, stderr } = await new Deno.Command(program[0]!, {
    args: [...program.slice(1), "run", specFile, "--isolated", ...outputFlags, ...flags],
    cwd: folder,
    env: options.environment,
    stdin: "null",
    signal,
  }).output();
  if (stdout.length === 0) {
    throw new Error(`${task.name} ended with exit code ${code} and no result: ${new TextDecoder().decode(stderr)}`);
  }
  const result: Envelope = JSON.parse(new TextDecoder().decode(stdout));
  const lines = (await Deno.readTextFile(logFile)).split("\n").filter(Boolean);
  const events = lines.map((line): RunEvent => JSON.parse(line));
  return { result, steps: events.filter(({ type }) => type === "llm_call_completed").length };
}
