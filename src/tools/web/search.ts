import { tryParseJson } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { messageOf } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import { htmlToMarkdown } from "../../libs/markdown.ts";
import * as z from "../../libs/zod.ts";
import { linesThatFit, maxBodyChars } from "../output.ts";
import type { SearchBackend, WebSettings } from "./options.ts";
import { transfer, withTimeLimit } from "./transfer.ts";

const MAX_RESULTS = 20;
const SNIPPET_CHARS = 300;

type Hit = { url: string; title?: string | null; snippet?: string | null };

/** What to send to a search service, and how to read its answer. */
type SearchRequest = {
  url: URL;
  init?: { method?: string; headers: Record<string, string>; body?: string };
  read(body: string): Hit[];
};

const text = z.nullish(z.string());
const jinaAnswer = z.object({ data: z.array(z.object({ url: z.string(), title: text, description: text })) });
const bochaAnswer = z.object({
  data: z.object({
    webPages: z.nullish(z.object({ value: z.array(z.object({ url: z.string(), name: text, snippet: text })) })),
  }),
});
const searxngAnswer = z.object({ results: z.array(z.object({ url: z.string(), title: text, content: text })) });

export async function searchWeb(query: string, wanted: number, settings: WebSettings, context: ToolContext) {
  if (query.trim() === "") throw new Error("query is empty.");
  const count = Math.min(Math.max(wanted, 1), MAX_RESULTS);
  const problems: string[] = [];
  for (const backend of settings.options.search ?? [{ name: "duckduckgo" }]) {
    try {
      const { url, init, read } = searchRequest(backend, query, count);
      const ask = (signal: AbortSignal) => transfer(url, { ...init, signal }, settings.environment);
      const { status, body } = await withTimeLimit(context.signal, ask);
      if (status === 403 && backend.name === "searxng") throw new Error("HTTP 403. Is json among its search.formats?");
      // DuckDuckGo answers 202 with a puzzle when it takes a client for a robot.
      if (status !== 200) throw new Error(`HTTP ${status}`);
      return report(query, read(new TextDecoder().decode(body)).slice(0, count), context);
    } catch (error) {
      context.signal.throwIfAborted();
      problems.push(`${backend.name}: ${messageOf(error)}`);
    }
  }
  throw new Error(["No search backend answered. If you know a URL, use web_fetch.", ...problems].join("\n"));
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

function searchRequest(backend: SearchBackend, query: string, count: number): SearchRequest {
  switch (backend.name) {
    case "jina":
      return {
        url: buildUrl(backend.url ?? "https://s.jina.ai/", { q: query }),
        init: {
          headers: {
            authorization: `Bearer ${backend.apiKey}`,
            accept: "application/json",
            "x-respond-with": "no-content",
          },
        },
        read: (body) => parse(jinaAnswer, body).data.map((hit) => ({ ...hit, snippet: hit.description })),
      };
    case "bocha":
      return {
        url: buildUrl(backend.url ?? "https://api.bochaai.com/v1/web-search"),
        init: {
          method: "POST",
          headers: { authorization: `Bearer ${backend.apiKey}`, "content-type": "application/json" },
          body: JSON.stringify({ query, count }),
        },
        read: (body) => parse(bochaAnswer, body).data.webPages?.value.map((hit) => ({ ...hit, title: hit.name })) ?? [],
      };
    case "searxng": {
      const url = buildUrl(backend.url, { q: query, format: "json" });
      url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
      return {
        url,
        read: (body) => parse(searxngAnswer, body).results.map((hit) => ({ ...hit, snippet: hit.content })),
      };
    }
    case "duckduckgo":
      return { url: buildUrl(backend.url ?? "https://html.duckduckgo.com/html/", { q: query }), read: readDuckDuckGo };
  }
}

function buildUrl(endpoint: string, parameters: Record<string, string> = {}): URL {
  const url = URL.parse(endpoint);
  if (!url?.protocol.startsWith("http")) throw new Error("its address must be a whole http or https URL");
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url;
}

function parse<T>(schema: z.core.$ZodType<T>, body: string): T {
  const { success, data } = z.safeParse(schema, tryParseJson(body));
  if (!success) throw new Error("its answer is not a list of results");
  return data;
}

function readDuckDuckGo(html: string): Hit[] {
  const hits: Hit[] = [];
  htmlToMarkdown(html, {
    plugins: {
      extraction: {
        ".result__a": ({ attributes: { href = "" }, textContent }) => {
          // Links go through a redirector, which has the real target in its query.
          const url = URL.parse(href, "https://duckduckgo.com")?.searchParams.get("uddg") ?? href;
          hits.push({ url, title: textContent });
        },
        ".result__snippet": ({ textContent }) => {
          const hit = hits.at(-1);
          if (hit) hit.snippet = textContent;
        },
      },
    },
  });
  // A page that blocks robots must not be taken for a search that found nothing.
  if (hits.length === 0 && !html.includes("no-results")) throw new Error("its answer is not a page of results");
  const isAdvertisement = ({ url }: Hit) => url.includes("duckduckgo.com/y.js");
  return hits.filter((hit) => !isAdvertisement(hit));
}
