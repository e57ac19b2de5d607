import { isJsonObject } from "../base/json.ts";
import type { Tool } from "../core/tool.ts";

/** One finding on a tool's definition. An error keeps the tool from being registered. */
export type LintIssue = { toolName: string; level: "error" | "warning"; code: string; message: string };

/** What the model APIs accept as a name. */
const TOOL_NAME = /^[\w-]{1,64}$/;
const WRITING_BUILT_INS = ["write_file", "replace", "run_shell_command"];
const WRITING_VERB = /^(create|delete|drop|overwrite|remove|update|write)s?\b/i;

type Check = [level: LintIssue["level"], code: string, message: string, applies: (tool: Tool) => unknown];

const CHECKS: readonly Check[] = [
  [
    "error",
    "invalid_name",
    "its name must be 1 to 64 letters, digits, underscores or hyphens",
    ({ name }) => typeof name !== "string" || !TOOL_NAME.test(name),
  ],
  [
    "error",
    "blank_description",
    "it has no description",
    ({ description }) => typeof description !== "string" || !description.trim(),
  ],
  [
    "error",
    "invalid_schema",
    'its parameters must be a JSON Schema with "type": "object" (for a zod schema, use defineTool)',
    ({ parameters }) => !isJsonObject(parameters) || parameters.type !== "object" || "_zod" in parameters,
  ],
  ["error", "missing_execute", "it has no execute function", ({ execute }) => typeof execute !== "function"],
  [
    "error",
    "read_only_and_destructive",
    "it is both read-only and destructive",
    (tool) => tool.readOnly && tool.destructive,
  ],
  [
    "error",
    "writing_tool_read_only",
    "it takes the place of a tool that writes, so it cannot be read-only",
    (tool) => tool.readOnly && WRITING_BUILT_INS.includes(tool.name),
  ],
  [
    "warning",
    "read_only_but_writes",
    "it is read-only, but its description says that it changes something",
    (tool) => tool.readOnly && WRITING_VERB.test(tool.description),
  ],
  [
    "warning",
    "undeclared_required",
    "its schema requires a parameter that it does not describe",
    ({ parameters }) =>
      Array.isArray(parameters?.required) &&
      parameters.required.some((name) => !isJsonObject(parameters.properties) || !(name in parameters.properties)),
  ],
];

/** Checks tools' schemas, and that their annotations agree with each other. */
export function lintTools(tools: readonly Tool[]): LintIssue[] {
  return tools.flatMap((tool) =>
    CHECKS.filter(([, , , applies]) => applies(tool)).map(([level, code, message]) => ({
      toolName: tool.name,
      level,
      code,
      message: `The tool ${JSON.stringify(tool.name)}: ${message}`,
    }))
  );
}
