import type { Json, JsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { coerceArguments } from "../../core/call_arguments.ts";
import type { Question } from "../../core/tool.ts";
import type { ElicitRequestFormParams, ElicitResult } from "../../libs/mcp_client.ts";

export type Ask = (question: Question) => Promise<string>;

const SEND = "Send";
const EDIT = "Fill in";
const DECLINE = "Decline";
const MAX_FIELDS = 20;

/** The form with its defaults, if they fill every required field. */
export function answerWithDefaults(form: ElicitRequestFormParams): ElicitResult {
  const values = defaultValues(form);
  return isComplete(form, values) ? accepted(values) : { action: "decline" };
}

/** Puts a form to the user. Nothing but their choice of "Send" accepts it, so an automatic reply declines. */
export async function answerByAsking(server: string, form: ElicitRequestFormParams, ask: Ask): Promise<ElicitResult> {
  const { properties } = form.requestedSchema;
  const fields = Object.entries(properties);
  if (fields.length > MAX_FIELDS) return { action: "decline" };
  const header = `MCP server ${server}`;
  let values = defaultValues(form);
  while (true) {
    const shown = fields.map(([name]) => `\n  ${oneLine(name, 60)}: ${JSON.stringify(values[name]) ?? "(empty)"}`);
    const options = [...isComplete(form, values) ? [SEND] : [], ...fields.length > 0 ? [EDIT] : [], DECLINE];
    const question = oneLine(form.message, 1000) + shown.join("");
    const choice = await ask({ header, question, options, allow_custom: false });
    if (choice === SEND && options.includes(SEND)) return accepted(values);
    if (choice !== EDIT || !options.includes(EDIT)) return { action: "decline" };

    const typed: Record<string, Json> = {};
    for (const [name, field] of fields) {
      const label = oneLine([field.title ?? name, field.description].filter(Boolean).join(": "), 300);
      const answer = (await ask({ header, question: label, options: fieldChoices(field as JsonObject) })).trim();
      if (answer) typed[name] = field.type === "array" ? answer.split(/\s*,\s*/) : answer;
    }
    values = { ...values, ...coerceArguments(typed, form.requestedSchema as JsonObject) };
  }
}

function defaultValues({ requestedSchema }: ElicitRequestFormParams): JsonObject {
  const fields = Object.entries(requestedSchema.properties).filter(([, field]) => field.default !== undefined);
  return Object.fromEntries(fields.map(([name, field]) => [name, field.default]));
}

function fieldChoices({ type, enum: listed, oneOf }: JsonObject): string[] | undefined {
  if (type === "boolean") return ["true", "false"];
  if (Array.isArray(listed)) return listed.map(String);
  return Array.isArray(oneOf) ? oneOf.map((choice) => String(choice.const)) : undefined;
}

function isComplete({ requestedSchema }: ElicitRequestFormParams, values: JsonObject): boolean {
  return (requestedSchema.required ?? []).every((name) => values[name] !== undefined);
}

function accepted(values: JsonObject): ElicitResult {
  return { action: "accept", content: values as ElicitResult["content"] };
}
