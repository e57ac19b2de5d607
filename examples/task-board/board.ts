// A planner, a worker and a reviewer work through a board of tasks. See README.md.
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { buildFromEnvironment } from "../../mod.ts";
import { Checkout } from "./checkout.ts";
import { git } from "./git.ts";
import { type Card, type State, StateFile } from "./state.ts";

const MAX_ATTEMPTS = 3;
const MAX_TASKS = 5;
const CREW = fileURLToPath(new URL("crew", import.meta.url));

/** Runs one sub-agent in a checkout. Its agent, sandbox and processes end with the call. */
async function ask(role: "planner" | "worker" | "reviewer", checkout: Checkout, task: string) {
  await using agent = await buildFromEnvironment({
    workingDirectory: checkout.folder,
    permissionMode: role === "worker" ? "workspace-write" : "read-only",
    pluginDirectories: [CREW],
    isolated: true,
    budget: { tokens: 500_000, toolCalls: 200 },
  });
  const { subAgents } = await agent.start();
  const answer = await subAgents.run(`crew:${role}`, task, { signal: AbortSignal.timeout(15 * 60_000) });
  // The client has already retried the request. An endpoint that is down must not use up every task's attempts.
  if (answer.error?.type === "runtime_error") throw new Error(`${answer.error.message}\nRun this again to go on.`);
  return answer;
}

async function plan(repository: string, goal: string): Promise<State> {
  const commit = await git(repository, ["rev-parse", "HEAD"]);
  await using checkout = await Checkout.of(repository, commit);
  const wanted = `a JSON list of 1 to ${MAX_TASKS} tasks`;
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const task = attempt === 1 ? goal : `${goal}\n\nAn earlier answer was not ${wanted}.`;
    const { result, error } = await ask("planner", checkout, task);
    const tasks = error ? undefined : parseTasks(result);
    if (!tasks) continue;
    return { goal, commit, board: tasks.map((task) => ({ task, status: "todo", attempts: 0, notes: [] })) };
  }
  throw new Error(`In ${MAX_ATTEMPTS} attempts the planner did not give ${wanted}`);
}

function parseTasks(answer: string): string[] | undefined {
  try {
    const tasks: unknown[] = JSON.parse(/\[.*\]/s.exec(answer)?.[0] ?? "[]");
    const isSized = tasks.length > 0 && tasks.length <= MAX_TASKS;
    return isSized && tasks.every((task) => typeof task === "string") ? tasks : undefined;
  } catch {
    return undefined;
  }
}

/** Lets the worker try a task in a fresh checkout. */
async function work(repository: string, state: State, card: Card): Promise<void> {
  await using checkout = await Checkout.of(repository, state.commit);
  const notes = card.notes.map((note) => `Note on an earlier attempt: ${note}`);
  const { error } = await ask("worker", checkout, [card.task, ...notes].join("\n\n"));
  card.attempts++;
  if (error) return reject(card, `It did not finish: ${error.message}`);
  card.unreviewed = await checkout.commit(card.task);
  if (!card.unreviewed) reject(card, "It changed nothing.");
}

async function review(repository: string, state: State, card: Card, commit: string): Promise<void> {
  await using checkout = await Checkout.of(repository, commit);
  const diff = await git(repository, ["diff", state.commit, commit]);
  const { result, error } = await ask("reviewer", checkout, `Task: ${card.task}\n\n${diff}`);
  delete card.unreviewed;
  if (error) return reject(card, `The review did not finish: ${error.message}`);
  if (result.trim() !== "APPROVED") return reject(card, result);
  card.status = "done";
  state.commit = commit;
}

/** A card that is opened again gets as many attempts as at first. */
function reject(card: Card, note: string): void {
  card.notes.push(note);
  if (card.attempts % MAX_ATTEMPTS === 0) card.status = "failed";
}

async function main(): Promise<number> {
  const options = { "retry-failed": { type: "boolean" } } as const;
  const { values, positionals: [repository, goal] } = parseArgs({ args: Deno.args, options, allowPositionals: true });
  if (!repository || !goal) throw new Error("usage: board.ts [--retry-failed] REPOSITORY GOAL");

  using file = await StateFile.open(repository, goal);
  const state = await file.load() ?? await plan(repository, goal);
  const { board } = state;
  for (const card of board) if (values["retry-failed"] && card.status === "failed") card.status = "todo";
  await file.save(state);
  for (const card of board) {
    while (card.status === "todo") {
      await (card.unreviewed ? review(repository, state, card, card.unreviewed) : work(repository, state, card));
      await file.save(state);
    }
  }
  console.log(JSON.stringify({ commit: state.commit, board, state_file: file.path }, null, 2));
  return board.every(({ status }) => status === "done") ? 0 : 1;
}

Deno.exitCode = await main().catch((error: Error) => {
  console.error(error.message);
  return 2;
});
