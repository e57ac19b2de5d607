// For editors. A run never loads this module, so the descriptions cost it nothing.
import type { JsonObject } from "../../base/json.ts";
import * as z from "../../libs/zod.ts";
import { type Spec, specSchema } from "./schema.ts";

const DESCRIPTIONS: Readonly<Record<keyof Spec, string>> = {
  $schema: "The schema that editors check this file against. A run ignores it.",
  prompt: "The task. Required, unless --prompt gives it.",
  instructions: "Standing instructions, in place of the project's AGENTAO.md or AGENTS.md.",
  parameters: "Values that --param can give. With any, prompt, instructions, cwd and attachments are Jinja templates.",
  cwd: "The working directory, relative to where the program was started. It must exist.",
  provider: "The prefix of the key, URL and model variables, such as DEEPSEEK. Default: LLM_PROVIDER, else OPENAI.",
  model: "The model's name. Default: the provider's _MODEL variable.",
  base_url: "The server's URL, usually ending in /v1. Default: the provider's _BASE_URL variable.",
  api: "Chat Completions or Responses. Default: responses for OpenAI's own endpoint, else chat.",
  reasoning_effort: "How hard a reasoning model thinks, such as low or high. It is sent as it is.",
  fallback_models: "Models to try in turn when the first is overloaded or gone.",
  context_tokens: "The size of the model's context window. Default: AGENTAO_CONTEXT_TOKENS.",
  permission_mode: "How much the agent may do. Default: workspace-write.",
  interaction_policy: "On a refused call, reject ends the run and continue tells the model. Default: reject.",
  permissions: "Rules that allow or deny tool calls. A deny always wins.",
  sandbox: "What commands may reach beyond the mode's defaults: network, paths and variables.",
  tools: "The only tools to offer (enabled), or tools to leave out (disabled).",
  skills: "Skills to activate before the first request.",
  plugins: "Plugin folders, relative to this file.",
  mcp_servers: "MCP servers by name. Write $NAME for a secret, which is then taken from that variable.",
  attachments: "Text files and images to send with the prompt, relative to the working directory.",
  resume: "A session to continue: latest, or its id.",
  setup: "Commands to run before the model starts, confined but with the network on.",
  verify: "Commands that must pass before the run succeeds. The model is shown a failure and tries again.",
  max_iterations: "The most requests to the model. Default: 100.",
  budget: "Limits on time (such as 10m), tokens, tool calls and cost. cost_usd needs pricing.",
  pricing: "US dollars for a million tokens.",
  replay: "Record the run under .agentao/replays. Default: false.",
  output: "The result's format, a JSON Schema that the answer must fit, and a file for the patch.",
};

/** The JSON Schema of a spec, with a description of each field. */
export function specJsonSchema(): JsonObject {
  const schema = z.toJSONSchema(specSchema, { io: "input" });
  const described = Object.entries(DESCRIPTIONS)
    .map(([field, description]) => [field, { description, ...schema.properties?.[field] as JsonObject }]);
  return { ...schema as JsonObject, title: "Agentao run spec", properties: Object.fromEntries(described) };
}
