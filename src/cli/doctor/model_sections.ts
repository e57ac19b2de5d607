// The sections on the model: its provider's settings and, with `--online`, its server.
import type { JsonObject } from "../../base/json.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import { Warnings } from "../../base/warnings.ts";
import { readContextTokens, resolveModelSettings } from "../../config/configuration.ts";
import { variable } from "../../config/env_file.ts";
import { chooseProvider, mergeProviderVariables } from "../../config/model/provider_choice.ts";
import { defaultBaseUrl, readApiKey } from "../../config/model/providers.ts";
import { IncompleteSettingsError, readOptionalSettings } from "../../config/model/settings.ts";
import { parseCallArguments } from "../../core/call_arguments.ts";
import type { EventOf } from "../../core/events.ts";
import type { Tool } from "../../core/tool.ts";
import type { Agentao } from "../../host/agentao.ts";
import { type CheckContext, type Finding, type Findings, isolatedAgent } from "./checks.ts";

const REQUEST_TIMEOUT_MS = 120_000;
const LISTING_TIMEOUT_MS = 5000;

const PROBE_TOOL: Tool = {
  name: "report_status",
  description: "Report that the connection works.",
  parameters: { type: "object", properties: { status: { type: "string" } }, required: ["status"] },
  readOnly: true,
  execute: () => "Received.",
};

type Reply = EventOf<"llm_call_completed">;

/** Has an agent make one request that should end in a tool call, and reports what is wrong with the reply. */
export async function endpointSection(input: CheckContext): Promise<JsonObject> {
  const { findings } = input;
  const { firstTokenTimeoutMs = REQUEST_TIMEOUT_MS } = resolveModelSettings(input, input.managed);
  // The agent gets warnings of its own, so that they reach the report only as events, in which its key is masked.
  await using agent = isolatedAgent({ ...input, warnings: new Warnings() }, {}, {
    // A retry or a fallback would hide the fault that we are looking for.
    maxAttempts: 1,
    fallbackModels: [],
    firstTokenTimeoutMs,
    permissionMode: "read-only",
    enabledTools: [],
    extraTools: [PROBE_TOOL],
  });
  const replies: Reply[] = [];
  const stop = new AbortController();
  agent.subscribe((event) => {
    if (event.type === "warning") findings.warn(event.message);
    if (event.type !== "llm_call_completed") return;
    replies.push(event);
    // The agent would otherwise ask again after an empty or faulty reply.
    stop.abort();
  });
  const prompt = `Call the tool ${PROBE_TOOL.name} with the status "ok". Write no text.`;
  const { error, usage } = await agent.runTurn(prompt, { signal: stop.signal });
  const [reply] = replies;
  if (!reply) {
    findings.add("error", error?.message ?? "The model gave no reply");
    await reportOtherModels(agent, findings);
    return { status: "failed" };
  }
  if (usage.estimated) findings.warn("The server reports no token usage, so budgets and costs will rest on estimates");
  const callsTools = checkToolCall(reply, findings);
  return {
    status: callsTools ? "ok" : "failed",
    duration_ms: reply.duration_ms,
    tool_calling: callsTools,
    usage_reported: !usage.estimated,
  };
}

function checkToolCall(reply: Reply, findings: Findings): boolean {
  const { content, tool_calls: toolCalls, finish_reason: finishReason } = reply;
  if (!finishReason) findings.warn("The server gives no finish reason, so a reply that was cut off can look complete");
  const call = toolCalls.find(({ name }) => name === PROBE_TOOL.name);
  if (call && parseCallArguments(call.arguments)) return true;
  findings.add(
    "error",
    finishReason === "length"
      ? "The reply was cut off before the tool call was complete; raise LLM_MAX_TOKENS or the server's context size"
      : toolCalls.length > 0
      ? "The model's tool call has a wrong name or arguments that are not JSON; check the server's tool parser"
      : `The model answered ${content ? `"${oneLine(content, 80)}"` : "nothing"} and called no tool. ` +
        "Use a model that supports tools, and switch them on in the server (llama.cpp: --jinja; " +
        "vLLM: --enable-auto-tool-choice and --tool-call-parser)",
  );
  return false;
}

async function reportOtherModels(agent: Agentao, findings: Findings): Promise<void> {
  const { model } = agent.model;
  // Many servers have no list, and the request's own failure is reported already.
  const signal = AbortSignal.timeout(LISTING_TIMEOUT_MS);
  const models = await agent.listAvailableModels({ signal }).catch((): string[] => []);
  if (models.length === 0 || models.includes(model)) return;
  const listed = oneLine(agent.mask(models.join(", ")), 300);
  findings.add("info", `The server lists ${listed}, but not "${model}"${didYouMean(model, models)}`);
}

/** `noModel` is the level of the finding that the settings name no model. */
export async function providerSection(input: CheckContext, noModel: Finding["level"]): Promise<JsonObject> {
  const { sources, managed, findings } = input;
  const provider = chooseProvider(sources, {});
  const variables = await findings.attempt(() => mergeProviderVariables(provider, sources, {})) ?? sources.operator;
  const own = (suffix: string) => variable(variables, `${provider}_${suffix}`);
  const hasKey = Boolean(readApiKey(variables, provider) ?? own("API_KEY_COMMAND"));
  await findings.attempt(() => readOptionalSettings(variables, provider));
  await findings.attempt(() => {
    try {
      const { aws } = resolveModelSettings(input, managed);
      if (!hasKey && !aws) {
        findings.warn(`${provider}_API_KEY is not set, which only suits a server that asks for no key`);
      }
    } catch (error) {
      if (!(error instanceof IncompleteSettingsError)) throw error;
      findings.add(noModel, error.message);
    }
  });
  return {
    provider,
    api_key_present: hasKey,
    base_url: withoutCredentials(own("BASE_URL") ?? defaultBaseUrl(variables, provider)),
    model: own("MODEL") ?? null,
    temperature_raw: variable(variables, "LLM_TEMPERATURE"),
    max_tokens_raw: variable(variables, "LLM_MAX_TOKENS"),
    context_tokens: await findings.attempt(() => readContextTokens(sources)),
    project_env_file: sources.project?.path,
  };
}

/** Strips credentials from a URL. Text that is not a URL is left out, since it may be a key in the wrong variable. */
function withoutCredentials(text: string | undefined): string | null {
  const url = URL.parse(text ?? "");
  return url?.host ? url.origin + url.pathname.replace(/^\/$/, "") : null;
}
