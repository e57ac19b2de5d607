import type { JsonObject } from "../../base/json.ts";
import { headAndTail, oneLine } from "../../base/text.ts";
import { AgentaoError, type FailureType, messageOf } from "../../core/errors.ts";
import type { Extension, ExtensionContext, GovernedCall } from "../../core/extension.ts";
import { nameAndAliases } from "../tool_aliases.ts";
import { matchesCall } from "./call_filter.ts";
import type { Hook, HookEvent } from "./hook.ts";
import type { HookReply } from "./hook_reply.ts";
import { createHookRunner } from "./hook_runner.ts";
import { buildPayload, callFields, maskedJson, type PayloadFields, updatedArguments } from "./payloads.ts";

const MAX_CONTINUATIONS = 3;
const MAX_CONTEXT_CHARS = 20_000;
/** Whoever stops a run waits for these hooks, and a CI runner waits for only a few seconds. */
const SESSION_END_LIMIT_MS = 5000;

const TURN_END_REASONS: Partial<Record<FailureType, string>> = { length_truncated: "length_truncation" };
const COMPACTION_REASONS = { threshold: "compression_threshold", overflow: "api_overflow", manual: "manual_cli" };

/** Every way in which a hook's behaviour depends on the format that it was written in. */
const DIALECTS = {
  "agentao": { plainStartOutputIsContext: false, startsAgainAfterSummary: false, postToolUseSeesFailures: true },
  "claude-code": { plainStartOutputIsContext: true, startsAgainAfterSummary: true, postToolUseSeesFailures: false },
} satisfies Record<Hook["dialect"], object>;

type DispatchOptions = {
  signal: AbortSignal;
  /** The names that a hook's matcher is tested against. */
  subjects?: readonly string[];
  /** The call that a hook's `if` is tested against. */
  call?: GovernedCall;
  only?(hook: Hook): boolean;
  /** Whether this hook's `updatedInput` is applied. */
  mayReplace?(hook: Hook): boolean;
};

/** `args` are what a guard wants the call to run with instead. */
type CheckedReply = HookReply & { args?: JsonObject };

/** Runs plugins' hooks at their events. No hook can make a call run that policy does not allow. */
export function createHooks(context: ExtensionContext, hooks: readonly Hook[]): Extension {
  const runner = createHookRunner(context);
  /** The replies of PreToolUse hooks, kept until the call has a result. The key is the model's original arguments. */
  const guardReplies = new WeakMap<JsonObject, Map<Hook, CheckedReply>>();
  let sessionId: string | undefined;
  let sessionContext: string | undefined;
  let summaryContext: string | undefined;
  let lifetime: AbortSignal | undefined;
  let continuations = 0;

  /** Runs an event's hooks in order, for as long as the caller reads their replies. */
  async function* fire(event: HookEvent, fields: PayloadFields, options: DispatchOptions) {
    const { subjects = [], call, only } = options;
    for (const hook of hooks) {
      if (hook.event !== event || only?.(hook) === false) continue;
      if (hook.matcher && !subjects.some((subject) => hook.matcher!.test(subject))) continue;
      if (hook.filter && call && !await matchesCall(hook.filter, call, context)) continue;
      yield { hook, ...await runOne(hook, fields, options) };
    }
  }

  async function runOne(hook: Hook, fields: PayloadFields, options: DispatchOptions): Promise<CheckedReply> {
    const { signal, call, mayReplace } = options;
    const { event, plugin } = hook;
    const record = (outcome: string, detail?: string) =>
      context.emit({
        type: "plugin_hook_fired",
        hook_name: event,
        plugin,
        outcome,
        detail: detail && oneLine(detail, 500),
      });
    try {
      const payload = buildPayload(context, event, sessionId ?? context.sessionId(), fields);
      const reply = await runner.run(hook, payload, signal);
      if (event === "PreToolUse" && reply.plain) {
        throw new Error(`its output is not JSON: ${oneLine(reply.plain, 200)}`);
      }
      const objection = findObjection(reply);
      const input = objection === undefined && mayReplace?.(hook) ? reply.input : undefined;
      const args = call && input && updatedArguments(context, call, input);
      // Masked first, since the cut could leave a part of a secret.
      const change = args && `changed the arguments to ${oneLine(maskedJson(context, args), 1000)}`;
      if (objection !== undefined) record("block", objection);
      else if (reply.ask !== undefined) record("ask", reply.ask);
      else record("ok", change ?? reply.additionalContext ?? reply.plain);
      if (reply.notice) context.warn(`${plugin}: ${oneLine(reply.notice, 1000)}`);
      if (!change) return reply;
      const additionalContext = [`A hook ${change}`, reply.additionalContext].filter(Boolean).join("\n");
      return { ...reply, args, additionalContext };
    } catch (error) {
      signal.throwIfAborted();
      const failure = `The ${event} hook of the plugin "${plugin}" failed: ${messageOf(error)}`;
      record("error", messageOf(error));
      context.warn(failure);
      return event === "PreToolUse" && !hook.advisory ? { block: failure } : {};
    }
  }

  async function sessionStartContext(source: string, options: DispatchOptions): Promise<string | undefined> {
    const replies = await Array.fromAsync(fire("SessionStart", { source }, { ...options, subjects: [source] }));
    return wrapInTag(
      "session-start-hook",
      replies.map(({ hook, additionalContext, plain }) =>
        additionalContext ?? (DIALECTS[hook.dialect].plainStartOutputIsContext ? plain : undefined)
      ),
    );
  }

  async function endSession(reason: string): Promise<void> {
    if (sessionId === undefined) return;
    const signal = AbortSignal.timeout(SESSION_END_LIMIT_MS);
    await Array.fromAsync(fire("SessionEnd", { reason }, { signal, subjects: [reason] })).catch(() =>
      context.warn(`The SessionEnd hooks were stopped after ${SESSION_END_LIMIT_MS / 1000} s`)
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
      sessionId = context.sessionId();
      summaryContext = undefined;
      sessionContext = await sessionStartContext(source, { signal: lifetime });
    },

    /** Plugins for Claude Code rely on SessionStart to restore the context that a summary has dropped. */
    async afterSummary() {
      const only = ({ dialect }: Hook) => DIALECTS[dialect].startsAgainAfterSummary;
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
        contexts.push(reply.additionalContext ?? reply.plain);
      }
      const text = [sessionContext, wrapInTag("user-prompt-submit-hook", contexts)].filter(Boolean).join("\n");
      sessionContext = undefined;
      return text || undefined;
    },

    guardName: { code: "pre-tool-hook", subject: "A hook" },

    async guardTool(call) {
      const replies = call.originalArgs && guardReplies.get(call.originalArgs) || new Map<Hook, CheckedReply>();
      guardReplies.set(call.originalArgs ?? call.args, replies);
      // After a hook replaces the arguments, all the other hooks judge the new ones. Each may replace them only once.
      for (const [hook, { args }] of replies) if (!args) replies.delete(hook);
      const author = [...replies.keys()].at(-1);
      const options: DispatchOptions = {
        ...optionsForCall(call),
        only: (hook) => hook !== author,
        mayReplace: (hook) => !replies.has(hook),
      };
      for await (const reply of fire("PreToolUse", callFields(context, call), options)) {
        const objection = findObjection(reply);
        if (objection !== undefined) return { action: "deny", reason: headAndTail(objection, MAX_CONTEXT_CHARS) };
        const earlier = replies.get(reply.hook);
        replies.set(reply.hook, earlier ? { ...earlier, ask: earlier.ask ?? reply.ask } : reply);
        if (reply.args) return { action: "replace", args: reply.args };
      }
      const question = replies.values().find(({ ask }) => ask !== undefined)?.ask;
      if (question !== undefined) return { action: "ask", reason: question };
    },

    async afterTool(call, { text, outcome }) {
      if (outcome !== "ok" && outcome !== "error") return;
      const failed = outcome === "error";
      const fields = callFields(context, call);
      const options = optionsForCall(call);
      const replies = await Array.fromAsync(fire(
        "PostToolUse",
        { ...fields, tool_response: text, data: { ...fields.data, toolOutput: text } },
        { ...options, only: ({ dialect }) => !failed || DIALECTS[dialect].postToolUseSeesFailures },
      ));
      if (failed) {
        const failure = { ...fields, error: text, data: { ...fields.data, error: text } };
        replies.push(...await Array.fromAsync(fire("PostToolUseFailure", failure, options)));
      }
      const guards = [...guardReplies.get(call.originalArgs ?? call.args)?.values() ?? []];
      return [
        wrapInTag("pre-tool-hook", guards.map(({ additionalContext }) => additionalContext)),
        wrapInTag("post-tool-hook", replies.flatMap((reply) => [findObjection(reply), reply.additionalContext])),
      ].filter(Boolean).join("\n") || undefined;
    },

    async beforeEnding({ answer, failure, signal }) {
      const fields = {
        stop_hook_active: continuations > 0,
        last_assistant_message: answer,
        turn_end_reason: failure ? TURN_END_REASONS[failure.type] ?? failure.type : "final_response",
      };
      const replies = await Array.fromAsync(fire("Stop", fields, { signal }));
      const error = replies.find((reply) => reply.error !== undefined)?.error;
      if (error !== undefined) throw refusal("[Blocked by Stop hook]", error);
      if (replies.some(({ halt }) => halt !== undefined)) return;
      const demands = replies.flatMap(({ block }) => block === undefined ? [] : block || "The task is not finished.");
      if (demands.length === 0) return;
      if (continuations++ < MAX_CONTINUATIONS) return wrapInTag("stop-hook", demands);
      context.warn(
        `A Stop hook still objects after ${MAX_CONTINUATIONS} more tries: ${oneLine(demands.join(" "), 500)}`,
      );
    },

    async beforeCompaction({ method, reason, signal }) {
      const trigger = reason === "manual" ? "manual" : "auto";
      const fields = {
        trigger,
        custom_instructions: "",
        compaction_type: method === "trim" ? "microcompact" : "full",
        reason: method === "trim" && reason === "threshold" ? "microcompact_threshold" : COMPACTION_REASONS[reason],
      };
      for await (const reply of fire("PreCompact", fields, { signal, subjects: [trigger] })) {
        if (findObjection(reply) !== undefined) return false;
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

function optionsForCall(call: GovernedCall): DispatchOptions {
  return { signal: call.signal, subjects: nameAndAliases(call.tool.name), call };
}

function findObjection({ error, block, halt }: HookReply): string | undefined {
  return error ?? block ?? halt;
}

function refusal(label: string, reason: string): AgentaoError {
  return new AgentaoError({ type: "permission_denied", message: `${label} ${oneLine(reason, 2000)}`.trim() });
}

function wrapInTag(tag: string, texts: readonly (string | undefined)[]): string | undefined {
  const text = texts.filter(Boolean).join("\n");
  return text ? `<${tag}>\n${headAndTail(text, MAX_CONTEXT_CHARS)}\n</${tag}>` : undefined;
}
