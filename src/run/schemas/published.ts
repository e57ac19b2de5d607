import type { JsonObject } from "../../base/json.ts";
import * as z from "../../libs/zod.ts";
import { publishedEventSchemas } from "../../records/schemas/events.ts";
import { hostEventSchema } from "../../records/schemas/host_events.ts";
import { replaySchema } from "../../records/schemas/replay.ts";
import { toPublishedSchema } from "../../records/schemas/shared.ts";
import { buildSpecSchema, FIELDS } from "../spec/fields.ts";
import { resultSchema } from "./result.ts";

/** A line of `--format jsonl`: an event, or the result that comes last. */
const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("result"), result: resultSchema }),
  ...publishedEventSchemas(),
]);

/** The JSON Schema of a spec, with a description of each field. */
export function specJsonSchema(): JsonObject {
  const schema = z.toJSONSchema(buildSpecSchema(), { io: "input" });
  const properties = Object.entries(FIELDS).map(([name, field]) => {
    const showsDefault = field.default !== undefined && typeof field.default !== "object";
    const description = showsDefault ? `${field.description} Default: ${field.default}.` : field.description;
    return [name, { description, ...schema.properties?.[name] as JsonObject }];
  });
  return { ...schema as JsonObject, title: "Agentao run spec", properties: Object.fromEntries(properties) };
}

/** The JSON Schemas of the product's formats. `docs/schema` has a copy of each. */
export const PUBLISHED_SCHEMAS = {
  spec: specJsonSchema,
  result: (): JsonObject => toPublishedSchema(resultSchema, "Agentao run result"),
  event: (): JsonObject => toPublishedSchema(eventSchema, "Agentao event"),
  "host-event": (): JsonObject => toPublishedSchema(hostEventSchema, "Agentao host event"),
  replay: (): JsonObject => toPublishedSchema(replaySchema, "Agentao replay line"),
};
