// Maps events to the attributes of OpenTelemetry's conventions for generative AI. Our own begin with `agentao.`.
import type { EventOf, RunEvent } from "../../core/events.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { Attributes } from "../../libs/opentelemetry.ts";

/** The model settings that spans need and events do not carry. */
export type ModelEndpoint = Partial<Pick<ModelSettings, "provider" | "baseUrl">>;

/** The providers whose name in the conventions is not just our name in lower case. */
const PROVIDER_NAMES: Readonly<Record<string, string>> = {
  azure_openai: "azure.ai.openai",
  bedrock: "aws.bedrock",
  gemini: "gcp.gemini",
  mistral: "mistral_ai",
  moonshot: "moonshot_ai",
  vertex: "gcp.vertex_ai",
  xai: "x_ai",
};

export function requestAttributes(
  event: EventOf<"llm_call_started">,
  { provider, baseUrl }: ModelEndpoint,
): Attributes {
  const prefix = provider?.toLowerCase() ?? "openai";
  const url = URL.parse(baseUrl ?? "");
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": PROVIDER_NAMES[prefix] ?? prefix,
    "gen_ai.request.model": event.model,
    "gen_ai.conversation.id": event.session_id,
    "agentao.request.purpose": event.purpose,
    ...url &&
      { "server.address": url.hostname, "server.port": Number(url.port || (url.protocol === "http:" ? 80 : 443)) },
  };
}

export function replyAttributes(event: EventOf<"llm_call_completed">): Attributes {
  return {
    "gen_ai.response.model": event.response_model ?? event.model,
    "gen_ai.response.finish_reasons": event.finish_reason === undefined ? undefined : [event.finish_reason],
    "gen_ai.response.time_to_first_chunk": event.first_token_ms && event.first_token_ms / 1000,
    "gen_ai.usage.input_tokens": event.prompt_tokens,
    "gen_ai.usage.output_tokens": event.completion_tokens,
    "gen_ai.usage.cache_read.input_tokens": event.cached_tokens || undefined,
    "gen_ai.usage.cache_creation.input_tokens": event.cache_write_tokens,
    "agentao.usage.cost_usd": event.cost_usd,
  };
}

export function decisionAttributes({ outcome, mode, reason }: EventOf<"permission_decision">): Attributes {
  return {
    "agentao.permission.outcome": outcome,
    "agentao.permission.mode": mode,
    // The text after the code comes from a hook, so it counts as content and is left out.
    "agentao.permission.reason": reason.split(": ")[0],
  };
}

/** The attributes that hold prompts, replies, arguments and results. They are sent only if the operator opts in. */
export function contentAttributes(event: RunEvent): Attributes {
  switch (event.type) {
    case "turn_started":
      return { "gen_ai.input.messages": JSON.stringify([{ role: "user", parts: textParts(event.content) }]) };
    case "turn_completed":
      return event.final_text === null ? {} : output(textParts(event.final_text), "stop");
    case "llm_call_completed": {
      const calls = event.tool_calls.map((call) => ({ type: "tool_call", ...call }));
      return output([...textParts(event.content), ...calls], event.finish_reason ?? "stop");
    }
    case "tool_requested":
      return { "gen_ai.tool.call.arguments": JSON.stringify(event.args) };
    case "tool_completed":
      return { "gen_ai.tool.call.result": event.content };
    case "command_completed":
      return { "process.command_line": event.command };
    default:
      return {};
  }
}

function textParts(content: string): object[] {
  return content ? [{ type: "text", content }] : [];
}

function output(parts: object[], finish_reason: string): Attributes {
  return { "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts, finish_reason }]) };
}
