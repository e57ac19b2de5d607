import { parseCallArguments, resolveToolName } from "../core/call_arguments.ts";
import type { ToolCall } from "../core/messages.ts";
import { AttemptFailure } from "./failure.ts";
import { argumentsIn, textIn } from "./fields.ts";
import { withoutQuotations } from "./quoting.ts";

const OPENING = /<(tool_call|function_call|tools)>(?=\s*(\{|<function=))|<function=/;

/**
 * Recovers the calls that a server without the right tool parser leaves in the text. They run only when they end the
 * reply and nothing marks them as an example. Markup that is meant but cannot be trusted is no answer, and throws.
 */
export function callsInText(text: string, offered: readonly string[]): { text: string; calls: ToolCall[] } | undefined {
  // Finding the quotations takes time that nearly no reply needs.
  const start = OPENING.test(text) ? withoutQuotations(text).search(OPENING) : -1;
  if (start < 0) return undefined;
  const [before, markup] = [text.slice(0, start), text.slice(start)];
  const name = /(?:"name"\s*:\s*"|'name'\s*:\s*'|<function=)([\w.-]+)/g;
  if (!markup.matchAll(name).some(([, name = ""]) => resolveToolName(name, offered))) return undefined;
  const calls = parseMarkup(markup);
  if (isQuoted(before, calls !== undefined)) return undefined;
  if (calls) return { text: before.trimEnd(), calls };
  throw new AttemptFailure(
    "garbled",
    "The model wrote a tool call as text, so the server's tool parser is off or does not fit the model (llama.cpp: " +
      "--jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser)",
  );
}

function isQuoted(before: string, endsReply: boolean): boolean {
  if (!before.trim()) return false;
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const inSentence = line.trim() !== "" && !(endsReply && /[.!:]$/.test(line.trimEnd()));
  const indented = !line.trim() && /^( {4}|\t)/.test(line);
  const introduction = before.trimEnd().slice(-300).split("\n").at(-1) ?? "";
  const announced =
    /\b(examples?|for instance|e\.g|such as|like (this|so)|looks? like|format|syntax|would|could|sample|contains?|says|reads|quot\w+|never|not|don't)\b/i;
  return inSentence || indented || announced.test(introduction);
}

/** The calls, if the markup holds complete calls and nothing else. */
function parseMarkup(markup: string): ToolCall[] | undefined {
  const block =
    /(?:<tool_call>\s*)?<function=([^>\n]+)>([^]*?)<\/function>\s*(?:<\/tool_call>\s*)?|<(tool_call|function_call|tools)>([^]*?)(?:<\/\3>\s*|$)/y;
  const calls: ToolCall[] = [];
  while (block.lastIndex < markup.length) {
    const [, name, body = "", _tag, json] = block.exec(markup) ?? [];
    const call = name
      ? { name: name.trim(), arguments: parameters(body) }
      : json
      ? parseCallArguments(json)
      : undefined;
    const args = call && ("parameters" in call ? call.parameters : "arguments" in call ? call.arguments : {});
    if (!call?.name || args === undefined) return undefined;
    calls.push({ id: "", name: textIn(call.name), arguments: argumentsIn(args) });
  }
  return calls;
}

/** Values stay text: the tool's schema decides later what they are. */
function parameters(body: string) {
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
