import { oneLine } from "../../base/text.ts";
import { messageOf } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import { linesThatFit, maxBodyChars } from "../output.ts";
import { type Hit, searchRequest } from "./backends.ts";
import type { SearchBackend, WebSettings } from "./options.ts";
import { transfer, withTimeLimit } from "./transfer.ts";

const MAX_RESULTS = 20;
const SNIPPET_CHARS = 300;

export async function searchWeb(query: string, wanted: number, settings: WebSettings, context: ToolContext) {
  if (query.trim() === "") throw new Error("query is empty.");
  const count = Math.min(Math.max(wanted, 1), MAX_RESULTS);
  const problems: string[] = [];
  for (const backend of settings.options.search ?? [{ name: "duckduckgo" }]) {
    try {
      const hits = await withTimeLimit(
        context.signal,
        (signal) => queryBackend(backend, query, count, settings, signal),
      );
      return report(query, hits.slice(0, count), context);
    } catch (error) {
      context.signal.throwIfAborted();
      problems.push(`${backend.name}: ${messageOf(error)}`);
    }
  }
  throw new Error(["No search backend answered. If you know a URL, use web_fetch.", ...problems].join("\n"));
}

async function queryBackend(
  backend: SearchBackend,
  query: string,
  count: number,
  { environment }: WebSettings,
  signal: AbortSignal,
) {
  const { url, init, read } = searchRequest(backend, query, count);
  const { status, body } = await transfer(url, { ...init, signal }, environment);
  if (status === 403 && backend.name === "searxng") throw new Error("HTTP 403. Is json among its search.formats?");
  // DuckDuckGo answers 202 with a puzzle when it takes a client for a robot.
  if (status !== 200) throw new Error(`HTTP ${status}`);
  return read(new TextDecoder().decode(body));
}

function report(query: string, hits: Hit[], context: ToolContext): string {
  const subject = oneLine(query, 200);
  if (hits.length === 0) return `No results for: ${subject}`;
  const entries = hits.map(({ title, url, snippet }, index) =>
    `\n${index + 1}. ${oneLine(title ?? url, 200)}\n   URL: ${oneLine(url, 2000)}\n   ${
      oneLine(snippet ?? "", SNIPPET_CHARS)
    }`
      .trimEnd()
  );
  return [`Search results for: ${subject}`, ...linesThatFit(entries, maxBodyChars(context))].join("\n");
}
