// Our extensions to ACP. The server validates its input with these, and docs/schema/acp.json is generated from them.
import type { JsonObject } from "../base/json.ts";
import * as z from "../libs/zod.ts";

const sessionId = z.string().check(z.minLength(1));
const model = z.string().check(z.trim(), z.minLength(1));
const tokens = z.int().check(z.positive());
const _meta = z.nullish(z.record(z.string(), z.unknown()));

export const ASK_USER = {
  method: "_agentao.cn/ask_user",
  calledBy: "agent",
  description: "Put the model's question to the user",
  params: z.object({
    sessionId,
    question: z.string(),
    header: z.nullish(z.string()),
    options: z.nullish(z.array(z.string())),
    multiple: z.nullish(z.boolean()),
    allowCustom: z.nullish(z.boolean()),
  }),
  result: z.union([
    z.object({ outcome: z.literal("answered"), text: z.string() }),
    z.object({ outcome: z.literal("cancelled") }),
  ]),
};

export const SET_MODEL_BY_NAME = {
  method: "_agentao.cn/set_model",
  calledBy: "client",
  description: "Change the model by its exact name, slashes included",
  params: z.strictObject({ sessionId, model, _meta }),
  result: z.object({ model }),
};

export const SET_MODEL = {
  method: "session/set_model",
  calledBy: "client",
  description: "Change the model, the size of its window or the limit on its output",
  params: z.object({
    sessionId,
    model: z.nullish(model),
    contextLength: z.nullish(tokens),
    maxTokens: z.nullish(tokens),
  }),
  result: z.object({ model, contextLength: tokens, maxTokens: z.nullable(tokens) }),
};

export const LIST_MODELS = {
  method: "session/list_models",
  calledBy: "client",
  description: "List the models of the session's endpoint",
  params: z.object({ sessionId }),
  result: z.object({ models: z.array(z.string()), warning: z.optional(z.string()) }),
};

export type ParamsOf<Method extends { params: unknown }> = z.infer<Method["params"]>;
export type ResultOf<Method extends { result: unknown }> = z.infer<Method["result"]>;

/** One JSON Schema document, with a definition for each method's params and for its result. */
export function extensionMethodsSchema(): JsonObject {
  const methods = [ASK_USER, SET_MODEL_BY_NAME, SET_MODEL, LIST_MODELS];
  const definitions = methods.flatMap(({ method, calledBy, description, ...parts }) =>
    Object.entries(parts).map(([part, schema]) => {
      const { $schema: _dialect, ...body } = z.toJSONSchema(schema, { io: "input" });
      const name = `${method.replace("/", ".")}.${part}`;
      return [name, { description, "x-method": method, "x-called-by": calledBy, ...body }];
    })
  );
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    title: "Agentao's additions to the Agent Client Protocol",
    $defs: Object.fromEntries(definitions),
  };
}
