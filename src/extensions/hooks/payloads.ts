import type { Json, JsonObject } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import type { ExtensionContext, GovernedCall } from "../../core/extension.ts";
import { MASK } from "../../policy/secrets/redactor.ts";
import { claudeCodeName } from "../tool_aliases.ts";
import type { HookEvent } from "./hook.ts";

/** For each built-in tool, Claude Code's names for its arguments, mapped to ours. */
const CLAUDE_CODE_ARGUMENTS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  read_file: { file_path: "file_path" },
  write_file: { file_path: "file_path" },
  replace: { file_path: "file_path", old_string: "old_text", new_string: "new_text" },
  glob: { path: "directory" },
  search_file_content: { path: "directory", glob: "file_pattern" },
  list_directory: { path: "directory_path" },
};

/** A hook written for Claude Code does not know these, so they are kept when `updatedInput` omits them. */
const ONLY_OUR_ARGUMENTS: Readonly<Record<string, readonly string[]>> = {
  run_shell_command: ["working_directory", "is_background"],
  search_file_content: ["case_sensitive", "regex"],
};

/** An event's fields in both spellings: Claude Code's at the top level, and ours under `data`. */
export type PayloadFields = JsonObject & { data?: JsonObject };

export function buildPayload(context: ExtensionContext, event: HookEvent, sessionId: string, fields: PayloadFields) {
  const cwd = context.workingDirectory;
  return {
    hook_event_name: event,
    session_id: sessionId,
    transcript_path: null,
    cwd,
    permission_mode: context.mode(),
    ...fields,
    event,
    data: { sessionId, cwd, ...fields.data },
  };
}

export function callFields(context: ExtensionContext, call: GovernedCall): PayloadFields {
  const { id, tool, args, agent } = call;
  const toolName = claudeCodeName(tool.name);
  return {
    tool_name: toolName,
    tool_input: toolInput(context, call),
    tool_use_id: id,
    agent_type: agent,
    data: { toolName, toolInput: args, agent },
  };
}

/** Adds Claude Code's argument names and makes paths absolute. Otherwise its guards would never match. */
function toolInput(context: ExtensionContext, { tool, args }: GovernedCall): JsonObject {
  const theirs = Object.entries(CLAUDE_CODE_ARGUMENTS[tool.name] ?? {}).map(([their, our]) => {
    const value = args[our];
    return [their, their.endsWith("path") && typeof value === "string" ? absolutePath(value, context) : value];
  });
  return { ...args, ...Object.fromEntries(theirs) };
}

/** The arguments that a hook's `updatedInput` stands for, or undefined if they are those of the call. */
export function updatedArguments(
  context: ExtensionContext,
  call: GovernedCall,
  input: JsonObject,
): JsonObject | undefined {
  const shown = toolInput(context, call);
  const ourNames = new Map(Object.entries(CLAUDE_CODE_ARGUMENTS[call.tool.name] ?? {}));
  const args = new Map(
    Object.entries(call.args).filter(([name]) => ONLY_OUR_ARGUMENTS[call.tool.name]?.includes(name)),
  );
  for (const [key, value] of Object.entries(input)) {
    const name = ourNames.get(key) ?? key;
    if (JSON.stringify(value) === maskedJson(context, shown[key])) {
      // The hook saw secrets masked and paths made absolute, so a value that it did not change keeps its original.
      if (!args.has(name)) args.set(name, call.args[name]);
    } else if (JSON.stringify(value).includes(MASK)) {
      throw new Error(`the ${key} of its updatedInput holds a secret, which a hook cannot pass on`);
    } else {
      args.set(name, value);
    }
  }
  const isSame = (name: string) => JSON.stringify(args.get(name)) === JSON.stringify(call.args[name]);
  return [...args.keys(), ...Object.keys(call.args)].every(isSame) ? undefined : Object.fromEntries(args);
}

export function maskedJson({ redactor }: ExtensionContext, value: Json | undefined): string {
  return JSON.stringify(value, (_, member) => typeof member === "string" ? redactor.mask(member) : member);
}
