import type { JsonObject } from "../../base/json.ts";
import { headAndTail, oneLine } from "../../base/text.ts";
import { AgentaoError, type FailureType, messageOf } from "../../core/errors.ts";
import type { Extension, ExtensionContext, GovernedCall } from "../../core/extension.ts";
import { namesOf } from "../tool_aliases.ts";
import { fitsCall } from "./call_filter.ts";
import type { Hook, HookEvent } from "./hook.ts";
import type { HookReply } from "./hook_reply.ts";
import { createHookRunner } from "./hook_runner.ts";
import { callFacts, type Facts, maskedJson, payloadOf, updatedArguments } from "./payloads.ts";

const MAX_CONTINUATIONS = 3;
const MAX_CONTEXT_CHARS = 20_000;
/** Whoever stops a run waits for these hooks, and a CI runner waits for only a few seconds. */
const SESSION_END_LIMIT_MS = 5000;

const TURN_END_REASONS: Partial<Record<FailureType, string>> = { length_truncated: "length_truncation" };
const COMPACTION_REASONS = { threshold: "compression_threshold", overflow: "api_overflow", manual: "manual_cli" };

type Firing = {
  signal: AbortSignal;
  /** What matchers are tried on. */
  subjects?: readonly string[];
  /** What filters are tried on. */
  call?: GovernedCall;
  only?(hook: Hook): boolean;
  /** Whose `updatedInput` counts. */
  mayReplace?(hook: Hook): boolean;
};

/** `args` are what a guard wants the call to run with instead. */
type Answer = HookReply & { args?: JsonObject };

/** Runs plugins' hooks at their events. No hook can make a call run that policy does not allow. */
export function createHooks(host: ExtensionContext, hooks: readonly Hook[]): Extension {
  const runner = createHookRunner(host);
  /** What the guards said, by the model's arguments, until the call has a result to carry it. */
  const guardAnswers = new WeakMap<JsonObject, Map<Hook, Answer>>();
  let sessionId: string | undefined;
  let sessionContext: string | undefined;
  let summaryContext: string | undefined;
  let lifetime: AbortSignal | undefined;
  let continuations = 0;

  /** Runs an event's hooks in order, for as long as the caller reads their replies. */
  async function* fire(event: HookEvent, facts: Facts, firing: Firing) {
    const { subjects = [], call, only } = firing;
    for (const hook of hooks) {
      if (hook.event !== event || only?.(hook) === false) continue;
      if (hook.matcher && !subjects.some((subject) => hook.matcher!.test(subject))) continue;
      if (hook.filter && call && !await fitsCall(hook.filter, call, host)) continue;
      yield { hook, ...await ask(hook, facts, firing) };
    }
  }

  async function ask(hook: Hook, facts: Facts, { signal, call, mayReplace }: Firing): Promise<Answer> {
    const { event, plugin } = hook;
    const record = (outcome: string, detail?: string) =>
      host.emit({
        type: "plugin_hook_fired",
        hook_name: event,
        plugin,
        outcome,
        detail: detail && oneLine(detail, 500),
      });
    try {
      const reply = await runner.run(hook, payloadOf(host, event, sessionId ?? host.sessionId(), facts), signal);
      if (event === "PreToolUse" && reply.plain) {
        throw new Error(`its output is not JSON: ${oneLine(reply.plain, 200)}`);
      }
      const objection = objectionIn(reply);
      const input = objection === undefined && mayReplace?.(hook) ? reply.input : undefined;
      const args = call && input && updatedArguments(host, call, input);
      // Masked first, since the cut could leave a part of a secret.
      const change = args && `changed the arguments to ${oneLine(maskedJson(host, args), 1000)}`;
      if (objection !== undefined) record("block", objection);
      else record(reply.ask === undefined ? "ok" : "ask", reply.ask ?? change ?? reply.context ?? reply.plain);
      if (reply.notice) host.warn(`${plugin}: ${oneLine(reply.notice, 1000)}`);
      if (!change) return reply;
      return { ...reply, args, context: [`A hook ${change}`, reply.context].filter(Boolean).join("\n") };
    } catch (error) {
      signal.throwIfAborted();
      const failure = `The ${event} hook of the plugin "${plugin}" failed: ${messageOf(error)}`;
      record("error", messageOf(error));
      host.warn(failure);
      return event === "PreToolUse" && !hook.advisory ? { block: failure } : {};
    }
  }

  async function sessionStartContext(source: string, firing: Firing): Promise<string | undefined> {
    const replies = await Array.fromAsync(fire("SessionStart", { source }, { ...firing, subjects: [source] }));
    return tagged(
      "session-start-hook",
      replies.map(({ hook, context, plain }) => context ?? (hook.dialect === "claude-code" ? plain : undefined)),
    );
  }

  async function endSession(reason: string): Promise<void> {
    if (sessionId === undefined) return;
    const signal = AbortSignal.timeout(SESSION_END_LIMIT_MS);
    await Array.fromAsync(fire("SessionEnd", { reason }, { signal, subjects: [reason] })).catch(() =>
      host.warn(`The SessionEnd hooks were stopped after ${SESSION_END_LIMIT_MS / 1000} s`)
    );
    sessionId = undefined;
  }

  return {
    start(signal) {
      lifetime = signal;
      for (const root of new Set(hooks.map(({ pluginRoot }) => pluginRoot))) runner.seal(root);
    },

    /** Every session begins with this call, the first one too. */
    async reset(history) {
      const source = history.length > 0 ? "resume" : sessionId === undefined ? "startup" : "clear";
      await endSession("clear");
      if (!lifetime) return;
      sessionId = host.sessionId();
      summaryContext = undefined;
      sessionContext = await sessionStartContext(source, { signal: lifetime });
    },

    /** Plugins for Claude Code count on this to say again what the summary has dropped. */
    async afterSummary() {
      const only = ({ dialect }: Hook) => dialect === "claude-code";
      if (lifetime) summaryContext = await sessionStartContext("compact", { signal: lifetime, only });
    },

    takeNote() {
      const note = summaryContext;
      summaryContext = undefined;
      return note;
    },

    async beforeTurn({ prompt, signal }) {
      continuations = 0;
      const contexts = [];
      for await (const reply of fire("UserPromptSubmit", { prompt, data: { userMessage: prompt } }, { signal })) {
        const blocked = reply.error ?? reply.block;
        if (blocked !== undefined) throw refusal("[Blocked by hook]", blocked);
        if (reply.halt !== undefined) throw refusal("[Hook stopped]", reply.halt);
        contexts.push(reply.context ?? reply.plain);
      }
      const text = [sessionContext, tagged("user-prompt-submit-hook", contexts)].filter(Boolean).join("\n");
      sessionContext = undefined;
      return text || undefined;
    },

    guardName: { code: "pre-tool-hook", subject: "A hook" },

    async guardTool(call) {
      const answers = call.originalArgs && guardAnswers.get(call.originalArgs) || new Map<Hook, Answer>();
      guardAnswers.set(call.originalArgs ?? call.args, answers);
      // After a replacement all guards but its author judge the new arguments. Each can replace them only once.
      for (const [hook, { args }] of answers) if (!args) answers.delete(hook);
      const author = [...answers.keys()].at(-1);
      const firing: Firing = {
        ...about(call),
        only: (hook) => hook !== author,
        mayReplace: (hook) => !answers.has(hook),
      };
      for await (const answer of fire("PreToolUse", callFacts(host, call), firing)) {
        const objection = objectionIn(answer);
        if (objection !== undefined) return { action: "deny", reason: headAndTail(objection, MAX_CONTEXT_CHARS) };
        const earlier = answers.get(answer.hook);
        answers.set(answer.hook, earlier ? { ...earlier, ask: earlier.ask ?? answer.ask } : answer);
        if (answer.args) return { action: "replace", args: answer.args };
      }
      const question = answers.values().find(({ ask }) => ask !== undefined)?.ask;
      if (question !== undefined) return { action: "ask", reason: question };
    },

    async afterTool(call, { text, outcome }) {
      if (outcome !== "ok" && outcome !== "error") return;
      const failed = outcome === "error";
      const facts = callFacts(host, call);
      const firing = about(call);
      const replies = await Array.fromAsync(fire(
        "PostToolUse",
        { ...facts, tool_response: text, data: { ...facts.data, toolOutput: text } },
        // Claude Code's hooks expect successes only; ours see every call that ran.
        { ...firing, only: ({ dialect }) => !failed || dialect === "agentao" },
      ));
      if (failed) {
        const failure = { ...facts, error: text, data: { ...facts.data, error: text } };
        replies.push(...await Array.fromAsync(fire("PostToolUseFailure", failure, firing)));
      }
      const guards = [...guardAnswers.get(call.originalArgs ?? call.args)?.values() ?? []];
      return [
        tagged("pre-tool-hook", guards.map(({ context }) => context)),
        tagged("post-tool-hook", replies.flatMap((reply) => [objectionIn(reply), reply.context])),
      ].filter(Boolean).join("\n") || undefined;
    },

    async beforeEnding({ answer, failure, signal }) {
      const facts = {
        stop_hook_active: continuations > 0,
        last_assistant_message: answer,
        turn_end_reason: failure ? TURN_END_REASONS[failure.type] ?? failure.type : "final_response",
      };
      const replies = await Array.fromAsync(fire("Stop", facts, { signal }));
      const error = replies.find((reply) => reply.error !== undefined)?.error;
      if (error !== undefined) throw refusal("[Blocked by Stop hook]", error);
      if (replies.some(({ halt }) => halt !== undefined)) return;
      const demands = replies.flatMap(({ block }) => block === undefined ? [] : block || "The task is not finished.");
      if (demands.length === 0) return;
      if (continuations++ < MAX_CONTINUATIONS) return tagged("stop-hook", demands);
      host.warn(`A Stop hook still objects after ${MAX_CONTINUATIONS} more tries: ${oneLine(demands.join(" "), 500)}`);
    },

    async beforeCompaction({ method, reason, signal }) {
      const trigger = reason === "manual" ? "manual" : "auto";
      const facts = {
        trigger,
        custom_instructions: "",
        compaction_type: method === "trim" ? "microcompact" : "full",
        reason: method === "trim" && reason === "threshold" ? "microcompact_threshold" : COMPACTION_REASONS[reason],
      };
      for await (const reply of fire("PreCompact", facts, { signal, subjects: [trigger] })) {
        if (objectionIn(reply) !== undefined) return false;
      }
    },

    runsOutsideSandbox: () => ({
      what: "The hooks of plugins",
      names: [...new Set(hooks.map(({ plugin }) => plugin))],
    }),

    async close() {
      await endSession("other");
      runner.close();
    },
  };
}

function about(call: GovernedCall): Firing {
  return { signal: call.signal, subjects: namesOf(call.tool.name), call };
}

function objectionIn({ error, block, halt }: HookReply): string | undefined {
  return error ?? block ?? halt;
}

function refusal(label: string, reason: string): AgentaoError {
  return new AgentaoError({ type: "permission_denied", message: `${label} ${oneLine(reason, 2000)}`.trim() });
}

function tagged(tag: string, texts: readonly (string | undefined)[]): string | undefined {
  const text = texts.filter(Boolean).join("\n");
  return text ? `<${tag}>\n${headAndTail(text, MAX_CONTEXT_CHARS)}\n</${tag}>` : undefined;
}
