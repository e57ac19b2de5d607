import { oneLine } from "../../base/text.ts";
import { defineTool } from "../../core/define_tool.ts";
import { AgentaoError, type Failure, failureOf, type FailureType } from "../../core/errors.ts";
import type { Extension, ExtensionContext } from "../../core/extension.ts";
import type { ChildTask } from "../../core/ports/sub_agent.ts";
import type { Tool, ToolOutput } from "../../core/tool.ts";
import * as z from "../../libs/zod.ts";
import { requireDefinition } from "../folders.ts";
import { BackgroundTasks } from "./background_tasks.ts";
import { assignToolNames, childInstructions, childPrompt, completeTask, grantedTools } from "./child.ts";
import type { AgentDefinition } from "./definition.ts";
import { createSlots } from "./slots.ts";
import type { SubAgentOptions, SubAgents } from "./sub_agents.ts";
import { type AgentTask, report } from "./task.ts";

/** A child may delegate; its child may not. */
const MAX_DEPTH = 2;
const MAX_RUNNING_AT_A_DEPTH = 4;

/**
 * Failures that end the whole run, even in a child, so that delegating is no way around them. A background child can
 * have only the last two, since its denials and questions come back to it as tool results.
 */
const ENDS_THE_RUN: readonly FailureType[] = [
  "permission_required",
  "permission_denied",
  "interaction_required",
  "budget_exceeded",
  "playback_diverged",
];

/** The agent that starts a child. `tools` selects its tools from the main agent's, and is absent for the main agent. */
type Delegator = { depth: number; background: boolean; tools?: ChildTask["tools"] };

const MAIN_AGENT: Delegator = { depth: 0, background: false };

export function createDelegation(
  context: ExtensionContext,
  definitions: readonly AgentDefinition[],
  { parent, outliveTurn }: SubAgentOptions,
): Extension & SubAgents {
  const named = assignToolNames(definitions);
  const tasks = new BackgroundTasks();
  const startedThisTurn = new Set<string>();
  const foreground = new Set<Promise<void>>();
  const closing = new AbortController();
  // A child holds its slot while it waits for its own children, so shared slots could deadlock.
  const takeSlot = Array.from({ length: MAX_DEPTH }, () => createSlots(MAX_RUNNING_AT_A_DEPTH));

  /** Runs a child and keeps `task` up to date. It never rejects. */
  async function runChild(definition: AgentDefinition, task: AgentTask, delegator: Delegator, signal: AbortSignal) {
    const { name, maxTurns, model, temperature } = definition;
    const { depth, background } = delegator;
    const prompt = childPrompt(task.task, depth === 0 ? parent.history() : []);
    const identity = { task_id: task.id, name };
    context.emit({ type: "subagent_started", ...identity, task: task.task, max_turns: maxTurns, background });
    let startedAt: number | undefined;
    try {
      using _slot = await takeSlot[depth]!(signal);
      task.status = "running";
      startedAt = performance.now();
      const { status, text, error, iterations, toolCalls, usage } = await parent.runChild({
        name,
        instructions: childInstructions(definition),
        prompt,
        tools: childTools(definition, delegator),
        maxIterations: maxTurns,
        model,
        temperature,
        background,
        signal,
      });
      task.status = ({ ok: "completed", error: "failed", cancelled: "cancelled" } as const)[status];
      task.result = text;
      task.error = error;
      task.turns = iterations;
      task.toolCalls = toolCalls.length;
      task.tokens = usage.promptTokens + usage.completionTokens;
    } catch (error) {
      task.status = signal.aborted ? "cancelled" : "failed";
      task.error = failureOf(error);
    }
    task.durationMs = startedAt === undefined ? 0 : Math.round(performance.now() - startedAt);
    const { status: state, turns, toolCalls: tool_calls, tokens, durationMs: duration_ms, error } = task;
    context.emit({ type: "subagent_completed", ...identity, state, turns, tool_calls, tokens, duration_ms, error });
  }

  function childTools(definition: AgentDefinition, delegator: Delegator): ChildTask["tools"] {
    const granted = (all: readonly Tool[]) => grantedTools(definition, delegator.tools?.(all) ?? all);
    const child = { depth: delegator.depth + 1, background: delegator.background, tools: granted };
    const nested = new Map([...named].map(([name, delegate]) => [name, nestedTool(name, delegate, child)]));
    return (all) => [
      ...granted(all).filter(({ name }) => child.depth < MAX_DEPTH || !named.has(name))
        .map((tool) => nested.get(tool.name) ?? tool),
      completeTask,
    ];
  }

  async function run(definition: AgentDefinition, text: string, delegator: Delegator, signal = closing.signal) {
    const task = newTask(definition, text);
    const ended = runChild(definition, task, delegator, AbortSignal.any([signal, closing.signal]));
    foreground.add(ended);
    await ended;
    foreground.delete(ended);
    return task;
  }

  function spawn(definition: AgentDefinition, text: string, turnSignal = closing.signal): string {
    const task = newTask(definition, text);
    tasks.start(
      task,
      (stop) => runChild(definition, task, { depth: 0, background: true }, AbortSignal.any([stop, turnSignal])),
    );
    startedThisTurn.add(task.id);
    return task.id;
  }

  async function delegate(definition: AgentDefinition, text: string, delegator: Delegator, signal: AbortSignal) {
    const task = await run(definition, text, delegator, signal);
    signal.throwIfAborted();
    if (endsTheRun(task.error)) throw new AgentaoError(task.error);
    return { text: report(task), failed: task.status !== "completed" } satisfies ToolOutput;
  }

  function mainTool(name: string, definition: AgentDefinition): Tool {
    return defineTool({
      ...commonToolFields(name, definition),
      parameters: z.object({ task: taskText, run_in_background: z._default(z.boolean(), false) }),
      execute({ task, run_in_background }, { signal }) {
        if (!run_in_background) return delegate(definition, task, MAIN_AGENT, signal);
        const id = spawn(definition, task, outliveTurn ? undefined : signal);
        return `Started background task ${id} (${definition.name}). You will get its result when it ends.`;
      },
    });
  }

  /** A child cannot start a background task, since the results of those go to the main conversation. */
  function nestedTool(name: string, definition: AgentDefinition, delegator: Delegator): Tool {
    return defineTool({
      ...commonToolFields(name, definition),
      parameters: z.object({ task: taskText }),
      execute: ({ task }, { signal }) => delegate(definition, task, delegator, signal),
    });
  }

  const byName = (name: string) => requireDefinition("sub-agent", name, definitions);
  const tools = [...[...named].map(([name, definition]) => mainTool(name, definition)), ...tasks.tools()];
  return {
    list: () => definitions,
    run: async (name, task, options) => await run(byName(name), task, MAIN_AGENT, options?.signal),
    spawn: (name, task) => spawn(byName(name), task),
    tasks: () => tasks.list(),
    cancel: (id) => tasks.cancel(id),
    delete: (id) => tasks.delete(id),

    tools: () => tools,
    beforeTurn: () => startedThisTurn.clear(),
    takeNote: () => tasks.takeNotices(),
    async beforeEnding({ failure, signal }) {
      if (outliveTurn) return;
      if (failure) return await tasks.cancelAll();
      await tasks.wait(signal);
      const { error } = tasks.list().find(({ id, error }) => startedThisTurn.has(id) && endsTheRun(error)) ?? {};
      if (error) throw new AgentaoError(error);
      const notices = tasks.takeNotices();
      return notices &&
        `${notices}\n\nYou had not seen this when you answered. Go on, or give your whole answer again.`;
    },
    reset: () => tasks.clear(),
    async close() {
      closing.abort(new AgentaoError({ type: "interrupted", message: "The agent was closed" }));
      await Promise.all([tasks.cancelAll(), ...foreground]);
    },
  };
}

const taskText = z.string().check(z.minLength(1), z.describe("The whole task, with the facts that it needs"));

/** The call changes nothing by itself: each call of the child is judged like one of the parent's. */
function commonToolFields(name: string, { name: agent, description }: AgentDefinition) {
  return {
    name,
    description: oneLine(`Hand a task to the sub-agent "${agent}". ${description}`, 1024),
    source: "agent",
    readOnly: true,
  } as const;
}

function endsTheRun(failure: Failure | undefined): failure is Failure {
  return failure !== undefined && ENDS_THE_RUN.includes(failure.type);
}

function newTask({ name: agent }: AgentDefinition, task: string): AgentTask {
  const counts = { turns: 0, toolCalls: 0, tokens: 0, durationMs: 0 };
  return {
    id: crypto.randomUUID().slice(0, 8),
    agent,
    task,
    status: "pending",
    result: "",
    createdAt: Date.now(),
    ...counts,
  };
}
