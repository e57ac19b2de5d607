import type { JsonObject } from "../base/json.ts";
import { AgentaoError } from "../core/errors.ts";
import type { ModelClient, ModelReply, ModelRequest, TokenUsage } from "../core/ports/model.ts";

/** One reply of a scripted model. Arguments given as a string are passed on as they are, valid or not. */
export type ScriptedReply = {
  text?: string;
  calls?: { name: string; args: JsonObject | string }[];
  finishReason?: string;
  usage?: Partial<TokenUsage>;
};

/** A reply, or a function that makes one from the request. */
export type ScriptedStep = ScriptedReply | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>);

/** A model that also keeps what it was asked. */
export type ScriptedModel = ModelClient & { readonly requests: ModelRequest[] };

/** A reply in words. */
export function say(text: string): ScriptedReply {
  return { text };
}

/** A reply that calls one tool. */
export function callTool(name: string, args: JsonObject | string = {}): ScriptedReply {
  return { calls: [{ name, args }] };
}

/** One reply with the calls of several. */
export function callTools(...replies: ScriptedReply[]): ScriptedReply {
  return { calls: replies.flatMap((reply) => reply.calls ?? []) };
}

/** A model that gives these replies in order and fails when they run out. One step alone answers every request. */
export function scriptedModel(script: readonly ScriptedStep[] | ScriptedStep): ScriptedModel {
  const requests: ModelRequest[] = [];
  return {
    model: "scripted",
    requests,
    async complete(request): Promise<ModelReply> {
      const number = requests.push({ ...request, messages: [...request.messages] });
      const step: ScriptedStep | undefined = Array.isArray(script) ? script[number - 1] : script;
      if (!step) {
        throw new AgentaoError({
          type: "runtime_error",
          reason: "llm_error",
          message: "The script has no more replies",
        });
      }
      const { text = "", calls = [], finishReason, usage } = typeof step === "function" ? await step(request) : step;
      request.signal.throwIfAborted();
      if (text) request.observer.text(text);
      const toolCalls = calls.map(({ name, args }, index) => ({
        id: `call_${number}_${index}`,
        name,
        arguments: typeof args === "string" ? args : JSON.stringify(args),
      }));
      return {
        message: { role: "assistant", content: text, toolCalls },
        finishReason: finishReason ?? (calls.length > 0 ? "tool_calls" : "stop"),
        usage: { promptTokens: 100, completionTokens: 10, cachedTokens: 0, ...usage },
      };
    },
  };
}
