// Checks values against zod schemas, with messages for users. It loads no YAML parser,
// so that code which only checks values can import it.
import { closestName, firstAndMore } from "../../base/text.ts";
import { type AgentaoError, invalidInput } from "../../core/errors.ts";
import * as z from "../../libs/zod.ts";

export type FieldPath = readonly PropertyKey[];
export type Problem = { path: FieldPath; message: string };

/** Where a value came from: a name, or a function that names the place of one field, such as `task.yaml:3`. */
export type Source = string | ((path: FieldPath) => string);

const MAX_PROBLEMS_SHOWN = 8;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "a mapping",
  record: "a mapping",
  string: "text",
};

/** Checks a value, and throws one error that lists what is wrong with it. */
export function parseWithSchema<T>(schema: z.core.$ZodType<T>, value: unknown, source: Source): T {
  const result = safeParse(schema, value);
  if (result.success) return result.data;
  throw validationError(listProblems(result.error.issues), source);
}

/** Like `parseWithSchema`, but converts text where the schema needs it: `"5"` to 5, `yes` to true, `JSON` to `json`. */
export function parseWithCoercion<T>(schema: z.core.$ZodType<T>, value: unknown, source: Source): T {
  const result = safeParse(schema, value);
  if (result.success) return result.data;
  const repaired = { value: JSON.parse(JSON.stringify(value ?? null)) };
  coerceStrings(repaired, result.error.issues, ["value"]);
  return parseWithSchema(schema, repaired.value, source);
}

/** One error that lists the problems, each with its place and its field. */
export function validationError(problems: readonly Problem[], source: Source): AgentaoError {
  const lines = firstAndMore(
    problems,
    MAX_PROBLEMS_SHOWN,
    ({ path, message }) =>
      [typeof source === "string" ? source : source(path), formatFieldPath(path), message].filter(Boolean).join(": "),
  );
  return invalidInput(lines.join("\n"));
}

/** What to say after "unknown ...": the closest known name, or else all of them. */
export function suggestName(name: string, known: readonly string[]): string {
  const closest = closestName(name, known);
  return closest === undefined ? `expected one of ${known.join(", ")}` : `did you mean "${closest}"?`;
}

function formatFieldPath(path: FieldPath): string {
  return path.map((key, index) => {
    if (typeof key === "number") return `[${key}]`;
    const name = String(key);
    return /^[\w$-]{1,60}$/.test(name) ? (index ? "." : "") + name : `[${JSON.stringify(name.slice(0, 60))}]`;
  }).join("");
}

function safeParse<T>(schema: z.core.$ZodType<T>, value: unknown) {
  return z.safeParse(schema, value, { error: describeIssue, reportInput: true });
}

/** The message for one of zod's issues. Values are never quoted, since a misplaced one may be a secret. */
function describeIssue(issue: z.core.$ZodRawIssue): ReturnType<z.core.$ZodErrorMap> {
  switch (issue.code) {
    case "unrecognized_keys":
      // The schema is available only here, so its keys travel in the message to `listProblems`, which suggests one.
      return Object.keys((issue.inst as z.core.$ZodObject)._zod.def.shape).join(" ");
    case "invalid_type":
      return describeMismatch([issue.expected], issue.input);
    case "invalid_value": {
      const choices = issue.values.map(String);
      if (issue.input === undefined) return `is required: one of ${choices.join(", ")}`;
      return `unknown value; ${suggestName(typeof issue.input === "string" ? issue.input : "", choices)}`;
    }
    case "too_small":
      if (issue.origin === "number") return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
      if (issue.minimum === 1) return "must not be empty";
  }
  return z.englishMessages().localeError(issue);
}

function describeMismatch(types: readonly string[], input: unknown): string {
  const expected = [...new Set(types.map((type) => TYPE_NAMES[type] ?? type))].join(" or ");
  if (input === undefined) return `is required: ${expected}`;
  const type = Array.isArray(input) ? "array" : typeof input;
  const found = input === null ? "nothing" : type === "boolean" ? input : TYPE_NAMES[type] ?? type;
  const needsQuotes = types.includes("string") && (type === "number" || type === "boolean");
  return `expected ${expected}, found ${found}${needsQuotes ? "; put it in quotes" : ""}`;
}

function listProblems(issues: readonly z.core.$ZodIssue[], base: FieldPath = []): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...base, ...issue.path];
    if (issue.code === "unrecognized_keys") {
      const known = issue.message.split(" ").filter((name) => name !== "$schema");
      return issue.keys.map((key, index) => ({
        path: [...path, key],
        message: index < MAX_PROBLEMS_SHOWN ? `unknown field; ${suggestName(key, known)}` : "unknown field",
      }));
    }
    if (issue.code === "invalid_key") return listProblems(issue.issues, path);
    if (issue.code !== "invalid_union" || issue.errors.length === 0) return [{ path, message: issue.message }];
    // Report on the union's alternative that was probably meant: the one of the right type with the fewest issues.
    const [meant] = issue.errors.filter((alternative) => !missedType(alternative)).sort((a, b) => a.length - b.length);
    if (meant) return listProblems(meant, path);
    return [{
      path,
      message: describeMismatch(issue.errors.flatMap((alternative) => missedType(alternative) ?? []), issue.input),
    }];
  });
}

/** The type that a union's alternative expects, if the value was not of that type. */
function missedType([first]: readonly z.core.$ZodIssue[]): string | undefined {
  return first?.code === "invalid_type" && first.path.length === 0 ? first.expected : undefined;
}

/** Converts, in place, each string that an issue rejects and that spells a value of the expected type. */
function coerceStrings(root: object, issues: readonly z.core.$ZodIssue[], base: FieldPath): void {
  for (const issue of issues) {
    const path = [...base, ...issue.path];
    if (issue.code === "invalid_union") coerceStrings(root, issue.errors.flat(), path);
    if (typeof issue.input !== "string") continue;
    const converted = coerceString(issue.input.trim(), issue);
    const parent = path.slice(0, -1).reduce<unknown>((value, key) => Object(value)[key], root);
    if (converted !== undefined) Reflect.set(Object(parent), path.at(-1)!, converted);
  }
}

function coerceString(text: string, issue: z.core.$ZodIssue): unknown {
  if (issue.code === "invalid_value") return issue.values.find((choice) => choice === text.toLowerCase());
  const type = issue.code === "invalid_type" && issue.expected;
  if (type === "number" && /^[-+]?\d[\d_]*(\.\d+)?$/.test(text)) return Number(text.replaceAll("_", ""));
  if (type === "boolean") return parseBoolean(text);
}

export function parseBoolean(text: string): boolean | undefined {
  return /^(true|yes|on|1)$/i.test(text) ? true : /^(false|no|off|0)$/i.test(text) ? false : undefined;
}
