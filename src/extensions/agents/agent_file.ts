import { basename, extname } from "node:path";
import type { Warn } from "../../base/warnings.ts";
import { invalidInput } from "../../core/errors.ts";
import { checkedName, type DefinitionFile, parseDefinition, readConfined, readEach } from "../definition_file.ts";
import type { DefinitionLocation } from "../folders.ts";
import type { AgentDefinition } from "./definition.ts";

const DEFAULT_MAX_TURNS = 15;
const MAX_TOOL_PATTERNS = 200;

/** Claude Code's model aliases. The parent's endpoint would not know them, so the parent's model is used. */
const MODEL_FAMILIES = ["inherit", "haiku", "sonnet", "opus"];

/** Reads the sub-agents that these files define. A README, or a file that is not Markdown, is passed over. */
export function readAgents(locations: readonly DefinitionLocation[], warn: Warn): AgentDefinition[] {
  const files = locations.filter(({ path }) =>
    extname(path).toLowerCase() === ".md" && !/^readme\./i.test(basename(path))
  );
  return readEach(files, warn, ({ path, source, boundary }) => {
    const text = readConfined(path, boundary);
    if (text === undefined) return undefined;
    if (text.trim() === "") throw invalidInput("it is empty");
    // Front matter that cannot be read may have held a list of tools, and ignoring it would grant every tool.
    const file = parseDefinition(text, path, (problem) => {
      throw invalidInput(problem);
    });
    const model = file.text("model")?.replace(/^[^/]*\//, "");
    const maxTurns = readNumber(file, "max_turns", "a whole number above 0", (it) => Number.isInteger(it) && it > 0);
    return {
      name: checkedName(file.text("name") ?? basename(path, extname(path))),
      description: file.text("description") ?? "",
      instructions: file.body,
      tools: toolList(file, "tools"),
      disallowedTools: toolList(file, "disallowed_tools"),
      maxTurns: maxTurns ?? DEFAULT_MAX_TURNS,
      model: model && !MODEL_FAMILIES.includes(model.toLowerCase()) ? model : undefined,
      temperature: readNumber(file, "temperature", "a number from 0 to 2", (value) => value >= 0 && value <= 2),
      source,
      path,
    };
  });
}

function toolList(file: DefinitionFile, key: string): string[] | undefined {
  const value = file.value(key);
  if (value === undefined) return undefined;
  const entries = [value].flat();
  if (!entries.every((entry) => typeof entry === "string")) {
    throw invalidInput(`${key} must be a list of tool names, or names with commas between them`);
  }
  const patterns = entries.flatMap((entry) => entry.match(/[^\s,;(]+(\([^)]*\)?)?/g) ?? []);
  // Each wildcard multiplies the time that matching can take, and the file may be untrusted.
  if (patterns.length > MAX_TOOL_PATTERNS || patterns.some((pattern) => pattern.split(/\*+/, 4).length > 3)) {
    throw invalidInput(`${key} may have up to ${MAX_TOOL_PATTERNS} names, each with up to two *`);
  }
  return patterns;
}

function readNumber(
  file: DefinitionFile,
  key: string,
  expected: string,
  isValid: (value: number) => boolean,
): number | undefined {
  const text = file.text(key);
  if (text === undefined) return undefined;
  if (isValid(Number(text))) return Number(text);
  throw invalidInput(`${key} must be ${expected}, not ${JSON.stringify(text)}`);
}
