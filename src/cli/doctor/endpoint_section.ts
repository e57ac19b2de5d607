import type { JsonObject } from "../../base/json.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import { modelSettingsOf } from "../../config/configuration.ts";
import { parseCallArguments } from "../../core/call_arguments.ts";
import { messageOf } from "../../core/errors.ts";
import type { ModelClient, ModelReply } from "../../core/ports/model.ts";
import { createModelClient } from "../../model/client.ts";
import type { Examination } from "./examination.ts";
import type { Notes } from "./report.ts";

const REQUEST_TIMEOUT_MS = 120_000;
const LISTING_TIMEOUT_MS = 5000;

const PROBE_TOOL = {
  name: "report_status",
  description: "Report that the connection works.",
  parameters: { type: "object", properties: { status: { type: "string" } }, required: ["status"] },
};

/** Makes one small request that should end in a tool call, and says what is wrong with the answer. */
export async function endpointSection(examination: Examination): Promise<JsonObject> {
  const { surroundings, managed, redactor, notes } = examination;
  const settings = modelSettingsOf(examination, managed);
  const { apiKeySource, firstTokenTimeoutMs = REQUEST_TIMEOUT_MS } = settings;
  const client = createModelClient({
    ...settings,
    // A retry or a fallback would hide the fault that we are looking for.
    maxAttempts: 1,
    fallbackModels: [],
    firstTokenTimeoutMs,
    apiKeySource: apiKeySource && (async (signal) => {
      const key = await apiKeySource(signal);
      redactor.add(key);
      return key;
    }),
  }, surroundings.environment);
  const started = performance.now();
  try {
    const reply = await client.complete({
      system: "You are testing a connection.",
      messages: [{ role: "user", content: `Call the tool ${PROBE_TOOL.name} with the status "ok". Write no text.` }],
      tools: [PROBE_TOOL],
      purpose: "step",
      signal: new AbortController().signal,
      observer: { text() {}, thought() {}, retry() {}, warn: notes.warn },
    });
    const callsTools = judge(reply, notes);
    return {
      status: callsTools ? "ok" : "failed",
      duration_ms: Math.round(performance.now() - started),
      tool_calling: callsTools,
      usage_reported: reply.usage !== undefined,
    };
  } catch (error) {
    notes.add("error", messageOf(error));
    await noteOtherModels(client, notes);
    return { status: "failed" };
  } finally {
    client.close?.();
  }
}

function judge({ message, finishReason, usage }: ModelReply, notes: Notes): boolean {
  if (!usage) notes.warn("The server reports no token usage, so budgets and costs will rest on estimates");
  if (!finishReason) notes.warn("The server gives no finish reason, so a reply that was cut off can look complete");
  const call = message.toolCalls.find(({ name }) => name === PROBE_TOOL.name);
  if (call && parseCallArguments(call.arguments)) return true;
  notes.add(
    "error",
    finishReason === "length"
      ? "The reply was cut off before the tool call was complete; raise LLM_MAX_TOKENS or the server's context size"
      : message.toolCalls.length > 0
      ? "The model's tool call has a wrong name or arguments that are not JSON; check the server's tool parser"
      : `The model answered ${message.content ? `"${oneLine(message.content, 80)}"` : "nothing"} and called no tool. ` +
        "Use a model that supports tools, and switch them on in the server (llama.cpp: --jinja; " +
        "vLLM: --enable-auto-tool-choice and --tool-call-parser)",
  );
  return false;
}

async function noteOtherModels(client: ModelClient, notes: Notes): Promise<void> {
  // Many servers have no list, and the request's own failure is reported already.
  const models = await client.listModels?.(AbortSignal.timeout(LISTING_TIMEOUT_MS)).catch(() => undefined);
  if (!models?.length || models.includes(client.model)) return;
  const listed = oneLine(models.join(", "), 300);
  notes.add("info", `The server lists ${listed}, but not "${client.model}"${didYouMean(client.model, models)}`);
}
