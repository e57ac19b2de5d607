import type { JsonObject } from "../../base/json.ts";
import * as z from "../../libs/zod.ts";
import { eventSchemas } from "../../records/schemas/events.ts";
import { replaySchema } from "../../records/schemas/replay.ts";
import { jsonSchemaOf } from "../../records/schemas/shared.ts";
import { specJsonSchema } from "../spec/json_schema.ts";
import { resultSchema } from "./result.ts";

/** A line of `--format jsonl`: an event, or the result that comes last. */
const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("result"), result: resultSchema }),
  ...eventSchemas,
]);

/** The JSON Schemas of the product's formats. `docs/schema` has a copy of each. */
export const PUBLISHED_SCHEMAS = {
  spec: specJsonSchema,
  result: (): JsonObject => jsonSchemaOf(resultSchema, "Agentao run result"),
  event: (): JsonObject => jsonSchemaOf(eventSchema, "Agentao event"),
  replay: (): JsonObject => jsonSchemaOf(replaySchema, "Agentao replay line"),
};
