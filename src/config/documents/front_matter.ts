import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { messageOf } from "../../core/errors.ts";
import { unlessFailing } from "../../os/files.ts";
import { parseDocument } from "./documents.ts";

/** The keys that we read, and those that are common in files written for other agents. */
const KNOWN_KEYS = "name|description|when.?to.?use|argument.?hint|(?:(?:dis)?allowed.?)?tools|max.?turns|model|" +
  "temperature|disable.?model.?invocation|user.?invocable|permission.?mode|color|skills|memory|version|license|metadata";

/**
 * Splits Markdown into the YAML mapping between its leading `---` lines and the rest. Front matter that cannot be used
 * is reported and gives no attributes; the body still loads.
 */
export function splitFrontMatter(
  text: string,
  source: string,
  warn: (message: string) => void,
): { attributes: JsonObject; body: string } {
  const whole = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const opening = /^\s*---[ \t]*(?=\n)/.exec(whole);
  if (!opening) return { attributes: {}, body: whole };
  const rest = whole.slice(opening[0].length);
  const closing = /\n---[ \t]*(?:\n|$)/.exec(rest);
  if (!closing) {
    warn(`${source}: the front matter has no closing "---" line, so it was read as text`);
    return { attributes: {}, body: whole };
  }
  const body = rest.slice(closing.index + closing[0].length);
  try {
    // The line breaks before the YAML are kept, so that an error names the line in the file.
    const yaml = opening[0].replace(/[^\n]/g, "") + rest.slice(0, closing.index + 1);
    const attributes = unlessFailing(() => parseDocument(yaml, source)) ??
      parseDocument(withProseQuoted(yaml), source) ?? {};
    if (isJsonObject(attributes)) return { attributes, body };
    warn(`${source}: the front matter is not a mapping, so it was ignored`);
  } catch (error) {
    warn(`${messageOf(error)}; the front matter was ignored`);
  }
  return { attributes: {}, body };
}

/**
 * Files written for Claude Code often have a description that is not YAML: it has colons, or runs on for unindented
 * lines of examples. It is taken to last until the next known key. Line numbers stay as they are.
 */
function withProseQuoted(yaml: string): string {
  const prose = String.raw`^(description|when.to.use|argument.hint):[ \t]+([^\s"'|>][^]*?)`;
  const next = String.raw`(?=\n(?:(?![^])|[ \t"']*(?:${KNOWN_KEYS})["' \t]*:))`;
  return yaml.replace(
    new RegExp(prose + next, "gim"),
    (_, key, value: string) => `${key}: ${JSON.stringify(value)}${value.replace(/[^\n]/g, "")}`,
  );
}
