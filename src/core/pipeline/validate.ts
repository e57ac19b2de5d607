import { type JsonObject, withPlainNumbers } from "../../base/json.ts";
import type { SchemaCheck } from "../../base/json_schema.ts";
import { coerceArguments, parseCallArguments, resolveToolName } from "../call_arguments.ts";
import { messageOf } from "../errors.ts";
import type { ToolCall } from "../messages.ts";
import { type CallPart, type Tool, usableTools } from "../tool.ts";

type ParsedCall = {
  /** The call as history keeps it: under its tool's real name, and with arguments that are a JSON object. */
  call: ToolCall;
  /** The arguments as the model gave them. */
  given: JsonObject;
};

/** `args` are checked, with their defaults filled in. `parts` are made once, as guards know a call by its `args`. */
export type ValidCall = ParsedCall & { tool: Tool; args: JsonObject; parts: readonly CallPart[] };

/** `garbled` calls have no name, or arguments that are not JSON. */
type InvalidCall = ParsedCall & { problem: string; garbled: boolean };

export type CheckedCall = ValidCall | InvalidCall;

export function isValid(checked: CheckedCall): checked is ValidCall {
  return "tool" in checked;
}

/** Finds a call's tool and checks its arguments. If there is no such tool, the problem names those that are `offered`. */
export async function validateCall(raw: ToolCall, tools: readonly Tool[], offered = tools): Promise<CheckedCall> {
  const { tool, parsed } = identify(raw, usableTools(tools));
  const given = parsed ?? {};
  const call = { ...raw, name: tool?.name ?? (raw.name.trim() || "unnamed"), arguments: JSON.stringify(given) };
  const invalid = (problem: string, garbled = false) => ({ call, given, problem, garbled });

  if (!raw.name.trim()) return invalid("The call names no tool", true);
  if (!tool) {
    return invalid(`There is no tool "${raw.name}". The tools are: ${offered.map(({ name }) => name).join(", ")}`);
  }
  if (!parsed) {
    return invalid("The arguments were cut off or are not a JSON object, so the call did not run. Send it again", true);
  }
  try {
    const exact = coerceArguments(parsed, tool.parameters);
    const args = withPlainNumbers(exact);
    const valid = (args: JsonObject) => ({ call, given, tool, args, parts: tool.parts?.(args) ?? [] });
    if (tool.parse) return valid(tool.parse(args));
    await checkAgainstSchema(args, tool);
    // An MCP server's arguments are only passed on, so it gets each number as the model wrote it.
    return valid(tool.source === "mcp" ? exact : args);
  } catch (error) {
    return invalid(`Invalid arguments for ${tool.name}: ${messageOf(error)}`);
  }
}

/** The tool that a call is meant for, which need not be the one that it names, and the arguments for that tool. */
function identify(raw: ToolCall, tools: readonly Tool[]): { tool?: Tool; parsed?: JsonObject } {
  const name = resolveToolName(raw.name, tools.map(({ name }) => name));
  const parsed = parseCallArguments(raw.arguments);
  for (const tool of tools) {
    const recognized = tool.recognize?.(name ?? raw.name, parsed ?? raw.arguments);
    if (recognized) return { tool, parsed: recognized };
  }
  return { tool: tools.find((tool) => tool.name === name), parsed };
}

/** Keyed by the schema itself, so an entry lives no longer than its tool. */
const schemaChecks = new WeakMap<JsonObject, SchemaCheck>();

async function checkAgainstSchema(args: JsonObject, { parameters }: Tool): Promise<void> {
  if (!schemaChecks.has(parameters)) {
    const { compileSchema } = await import("../../base/json_schema.ts");
    // A schema that our validator cannot use, such as one with a remote reference, is left to its tool.
    schemaChecks.set(parameters, await Promise.try(() => compileSchema(parameters)).catch(() => () => []));
  }
  const problems = schemaChecks.get(parameters)!(args);
  if (problems.length > 0) throw new Error(problems.join("; "));
}
