import type { JsonObject } from "../base/json.ts";
import * as z from "../libs/zod.ts";
import type { Tool } from "./tool.ts";

/** A zod 4 object schema, from `zod` or `zod/mini`. */
export type ArgumentSchema<Args> = { readonly _zod: { readonly output: Args } };

/** Makes a tool from a zod schema, which gives its JSON Schema, its checks and the type of its arguments. */
export function defineTool<Args>(
  definition: Omit<Tool<Args>, "parameters" | "parse"> & { parameters: ArgumentSchema<Args> },
): Tool {
  const schema = definition.parameters as z.core.$ZodType<Args>;
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, { io: "input", override: keepPlain });
  const tool: Tool<Args> = {
    ...definition,
    parameters: parameters as JsonObject,
    parse(args) {
      const parsed = z.safeParse(schema, args, { error: z.englishMessages().localeError });
      if (parsed.success) return parsed.data;
      throw new Error(parsed.error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; "));
    },
  };
  // The pipeline hands each member what `parse` returned, so the argument type can be forgotten.
  return tool as unknown as Tool;
}

/** Local servers turn schemas into grammars, where the bounds of a safe integer cost much and say nothing. */
function keepPlain({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}
