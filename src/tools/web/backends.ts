import { htmlToMarkdown } from "../../libs/mdream.ts";
import * as z from "../../libs/zod.ts";
import type { SearchBackend } from "./options.ts";

export type Hit = { url: string; title?: string | null; snippet?: string | null };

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

export function searchRequest(backend: SearchBackend, query: string, count: number): SearchRequest {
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
  try {
    return z.parse(schema, JSON.parse(body));
  } catch {
    throw new Error("its answer is not a list of results");
  }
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
