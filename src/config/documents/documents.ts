// The one place that reads users' structured files. Errors name the file, the line and the field, and quote no value.
import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from "../../libs/yaml.ts";
import type * as z from "../../libs/zod.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { MAX_DOCUMENT_BYTES, readText } from "../../os/files.ts";
import { refuseSymlink } from "../../os/project_folder.ts";
import { createFieldLocator, lineAt } from "./positions.ts";
import { parseWithSchema } from "./validation.ts";

const YAML_SCHEMA = CORE_SCHEMA.withTags(mergeTag);
const MAX_DEPTH = 64;
const MAX_VALUES = 200_000;

/** Advice for a JSON syntax error, by the character at which it occurs. */
const JSON_ADVICE: Readonly<Record<string, string>> = {
  "/": "it cannot hold comments",
  "#": "it cannot hold comments",
  "`": "remove the Markdown fence around it",
  "'": "use double quotes",
  "“": "use straight double quotes",
  "\u00a0": "replace the no-break space by an ordinary one",
};

/** Parses YAML, and so JSON too. A blank text is `null`. `yes` and dates stay text; `<<` merges. */
export function parseDocument(text: string, source: string): Json {
  if (text.length > MAX_DOCUMENT_BYTES) throw invalidInput(`${source}: is larger than ${MAX_DOCUMENT_BYTES} bytes`);
  let documents: unknown[];
  try {
    documents = loadAll(text, { schema: YAML_SCHEMA }).filter((document) => document !== null);
  } catch (cause) {
    if (!(cause instanceof YAMLException)) throw cause;
    throw invalidInput(`${source}${cause.mark ? `:${cause.mark.line + 1}` : ""}: ${explainYaml(cause, text)}`);
  }
  if (documents.length > 1) {
    throw invalidInput(`${source}: holds ${documents.length} documents; remove the inner "---"`);
  }
  const value = documents[0] ?? null;
  checkSizeAndDepth(value, source);
  return value as Json;
}

/** Parses strict JSON. A repeated key is refused, where `JSON.parse` would silently drop the first value. */
export function parseJsonDocument(text: string, source: string): Json {
  try {
    JSON.parse(text);
  } catch (cause) {
    throw invalidInput(explainJson(messageOf(cause), text, source));
  }
  return parseDocument(text, source);
}

/** Reads and checks a JSON file. One that is absent or blank gives undefined. */
export function readJsonFile<T>(path: string, schema: z.core.$ZodType<T>): T | undefined {
  const text = readText(path);
  return text?.trim()
    ? parseWithSchema(schema, parseJsonDocument(text, path), createFieldLocator(text, path))
    : undefined;
}

/** Rewrites a file that holds a JSON object, atomically. A malformed file is refused, not overwritten. */
export function updateJsonFile(path: string, change: (current: JsonObject) => JsonObject): void {
  const text = readText(path);
  // A checkout could ship a symlink to one of the user's files, whose content would be copied into the workspace.
  if (text !== undefined) refuseSymlink(path);
  const current = text?.trim() ? parseJsonDocument(text, path) : {};
  if (!isJsonObject(current)) throw invalidInput(`${path}: expected a JSON object`);
  writePrivateText(path, `${JSON.stringify(change(current), null, 2)}\n`);
}

/** Refuses a value that is too deep, or too large once its YAML aliases are expanded. A cyclic value is too deep. */
export function checkSizeAndDepth(root: unknown, source: string): void {
  let values = 0;
  let characters = 0;
  const visit = (value: unknown, depth: number): void => {
    if (depth > MAX_DEPTH) throw invalidInput(`${source}: is nested more than ${MAX_DEPTH} levels deep`);
    if (typeof value === "string") characters += value.length;
    if (++values > MAX_VALUES || characters > MAX_DOCUMENT_BYTES) {
      throw invalidInput(
        `${source}: is too large with its aliases written out: the limits are ${MAX_VALUES} values and ` +
          `${MAX_DOCUMENT_BYTES} characters`,
      );
    }
    if (typeof value !== "object" || value === null) return;
    for (const [key, child] of Object.entries(value)) {
      if (!Array.isArray(value)) characters += key.length;
      visit(child, depth + 1);
    }
  };
  visit(root, 0);
}

function explainYaml({ reason, mark }: YAMLException, text: string): string {
  const lines = text.split(/\r\n?|\n/);
  const number = mark?.line ?? 0;
  const line = lines[number] ?? "";
  if (reason === "duplicated mapping key") {
    const key = /^["']?([\w$.-]{1,60})/.exec(text.slice(mark?.position))?.[1];
    return `${key ? `the key "${key}"` : "a key"} is repeated; keep one`;
  }
  if (reason.includes("complex keys")) return 'not valid YAML: put text that starts with "{{" or "[" in quotes';
  if (reason.includes("alias")) return 'not valid YAML: unknown alias; put text that starts with "*" in quotes';
  if (line.startsWith("```")) return "not valid YAML: remove the Markdown fence around it";
  if (/^\s*\/\//.test(line)) return 'not valid YAML: a comment starts with "#"';
  // The parser reports a no-break space one line too late.
  if (`${lines[number - 1]}${line}`.includes("\u00a0")) {
    return "not valid YAML: replace the no-break space on this line or the one before by an ordinary one";
  }
  if (/^ *\t/.test(line)) return "not valid YAML: indent with spaces, not tabs";
  const hint = /: .*: /.test(line.slice(0, 1000)) ? '; put text that holds ": " in quotes' : "";
  return `not valid YAML: ${reason.slice(0, 120)}${hint}`;
}

/** V8's message has an offset, or ten characters on each side of the error. Those may be secret and are not shown. */
function explainJson(message: string, text: string, source: string): string {
  const [, token = "", isCut, excerpt] = /^Unexpected token '(.)', (\.\.\.)?"(.*)"(?:\.\.\.)? is not/s.exec(message) ??
    [];
  const [, stated = message, position = text.trimEnd().length] =
    /^(.*?)(?: in JSON)? at position (\d+)/s.exec(message) ?? [];
  const offset = excerpt === undefined
    ? Number(position)
    : text.indexOf(excerpt) + (isCut ? 10 : excerpt.indexOf(token));
  const found = text[offset] ?? "";
  const reason = /[\]}]/.test(found) && text.slice(0, offset).trimEnd().endsWith(",")
    ? `remove the comma before "${found}"`
    : JSON_ADVICE[found] ?? (token ? `unexpected ${JSON.stringify(token)}` : stated);
  return `${source}:${lineAt(text, offset)}: not valid JSON: ${reason}`;
}
