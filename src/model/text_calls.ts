import { parseCallArguments, resolveToolName } from "../core/call_arguments.ts";
import type { ToolCall } from "../core/messages.ts";
import { AttemptFailure } from "./failure.ts";
import { asArgumentsText, asString } from "./fields.ts";
import { withoutQuotations } from "./quoting.ts";

const CALL_OPENING = /<(tool_call|function_call|tools)>(?=\s*(\{|<function=))|<function=/;

/**
 * Recovers the tool calls that a server without the right parser leaves in the text. They count only if they end the
 * reply and nothing marks them as an example. It throws for markup that is meant as a call but does not parse, since
 * that is no answer either.
 */
export function recoverCallsFromText(
  text: string,
  offered: readonly string[],
): { text: string; calls: ToolCall[] } | undefined {
  // Blanking the quotations takes time, so it is done only for the rare reply that has such markup.
  const start = CALL_OPENING.test(text) ? withoutQuotations(text).search(CALL_OPENING) : -1;
  if (start < 0) return undefined;
  const [before, markup] = [text.slice(0, start), text.slice(start)];
  const name = /(?:"name"\s*:\s*"|'name'\s*:\s*'|<function=)([\w.-]+)/g;
  if (!markup.matchAll(name).some(([, name = ""]) => resolveToolName(name, offered))) return undefined;
  const calls = parseMarkup(markup);
  if (isExample(before, calls !== undefined)) return undefined;
  if (calls) return { text: before.trimEnd(), calls };
  throw new AttemptFailure(
    "garbled",
    "The model wrote a tool call as text, so the server's tool parser is off or does not fit the model (llama.cpp: " +
      "--jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser)",
  );
}

/** Whether the text before the markup presents it as an example. */
function isExample(before: string, endsReply: boolean): boolean {
  if (!before.trim()) return false;
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const inSentence = line.trim() !== "" && !(endsReply && /[.!:]$/.test(line.trimEnd()));
  const indented = !line.trim() && /^( {4}|\t)/.test(line);
  const introduction = before.trimEnd().slice(-300).split("\n").at(-1) ?? "";
  const exampleWords =
    /\b(examples?|for instance|e\.g|such as|like (this|so)|looks? like|format|syntax|would|could|sample|contains?|says|reads|quot\w+|never|not|don't)\b/i;
  return inSentence || indented || exampleWords.test(introduction);
}

/** The calls, if the markup holds complete calls and nothing else. */
function parseMarkup(markup: string): ToolCall[] | undefined {
  const block =
    /(?:<tool_call>\s*)?<function=([^>\n]+)>([^]*?)<\/function>\s*(?:<\/tool_call>\s*)?|<(tool_call|function_call|tools)>([^]*?)(?:<\/\3>\s*|$)/y;
  const calls: ToolCall[] = [];
  while (block.lastIndex < markup.length) {
    const [, name, body = "", _tag, json] = block.exec(markup) ?? [];
    const call = name
      ? { name: name.trim(), arguments: parseParameters(body) }
      : json
      ? parseCallArguments(json)
      : undefined;
    const args = call && ("parameters" in call ? call.parameters : "arguments" in call ? call.arguments : {});
    if (!call?.name || args === undefined) return undefined;
    calls.push({ id: "", name: asString(call.name), arguments: asArgumentsText(args) });
  }
  return calls;
}

/** The values stay strings, and are converted later by the tool's schema. */
function parseParameters(body: string) {
  if (!body.trimStart().startsWith("<")) return parseCallArguments(body);
  const parameter = /\s*<parameter=([^>\n]+)>\n?([^]*?)\n?<\/parameter>\s*/y;
  const entries: [string, string][] = [];
  while (parameter.lastIndex < body.length) {
    const [, name, value = ""] = parameter.exec(body) ?? [];
    if (!name) return undefined;
    entries.push([name.trim(), value]);
  }
  return Object.fromEntries(entries);
}
