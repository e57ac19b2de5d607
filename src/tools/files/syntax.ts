import { clip } from "../../base/text.ts";
import { messageOf } from "../../core/errors.ts";

/** Parsing a longer file would take more time than the edit. */
const MAX_CHECKED_CHARS = 1024 * 1024;
const MAX_MESSAGE_CHARS = 400;

/** Throws if the text is not well formed. */
type Parser = (text: string) => unknown;

async function parseJsonWithComments(text: string): Promise<unknown> {
  return JSON.parse((await import("../../libs/config_formats.ts")).withoutComments(text));
}

async function parseYaml(text: string): Promise<unknown> {
  const { CORE_SCHEMA, loadAll, parseEvents } = await import("../../libs/yaml.ts");
  try {
    return loadAll(text, { schema: CORE_SCHEMA });
  } catch (error) {
    // Tags such as `!Ref` are for the file's own reader to know, so only the syntax of such a file is checked.
    if (/unknown .*tag|complex keys/.test(messageOf(error))) return parseEvents(text, {});
    throw error;
  }
}

async function parseToml(text: string): Promise<unknown> {
  return (await import("../../libs/config_formats.ts")).parseToml(text, { integersAsBigInt: "asNeeded" });
}

/** The first row that fits a file's name applies. Its parsers go from the strictest dialect to the most lenient. */
const FORMATS: { names: RegExp; format: string; parsers: Parser[] }[] = [
  {
    names: /\.jsonc$|(?:[tj]sconfig[\w.-]*|devcontainer|\.eslintrc|deno|\.vscode[\\/]\w+)\.json$/i,
    format: "JSON",
    parsers: [parseJsonWithComments],
  },
  { names: /\.(?:json|ipynb)$/i, format: "JSON", parsers: [JSON.parse, parseJsonWithComments] },
  { names: /\.ya?ml$/i, format: "YAML", parsers: [parseYaml] },
  { names: /\.toml$/i, format: "TOML", parsers: [parseToml] },
];

/**
 * Tells the model if an edit broke a file that parsed before, or if a new one does not parse. A file that never parsed,
 * such as a template, gets no warning. `before` is null for a new file.
 */
export async function syntaxWarning(name: string, before: string | null, after: string): Promise<string | undefined> {
  const row = FORMATS.find(({ names }) => names.test(name));
  if (!row || after.length > MAX_CHECKED_CHARS) return undefined;
  for (const parser of row.parsers) {
    const problem = await problemIn(after, parser);
    if (problem === undefined) return undefined;
    if (before === null) return `Warning: ${name} is not valid ${row.format}: ${problem}`;
    if (await problemIn(before, parser) !== undefined) continue;
    return `Warning: ${name} was valid ${row.format} before this edit, and now is not: ${problem}`;
  }
}

function problemIn(text: string, parser: Parser): Promise<string | undefined> {
  return Promise.try(parser, text.replace(/^\ufeff/, ""))
    .then(() => undefined, (error) => clip(messageOf(error).trim(), MAX_MESSAGE_CHARS));
}
