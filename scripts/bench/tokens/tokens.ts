// What the same job costs with each agent: the input tokens of the requests that it really sends.
import { countTokens } from "npm:gpt-tokenizer@4.1.2/encoding/o200k_base";
import { isJsonObject, type Json, type JsonObject } from "../../../src/base/json.ts";
import { type Bench, record } from "../bench.ts";
import { type Contestant, contestantsOf, type Lineup, runAgent } from "../peers/agents.ts";
import type { Route } from "../peers/manners.ts";
import { JOBS, type Workload } from "../peers/workloads.ts";
import type { Series } from "../samples.ts";
import { figure, table } from "../table.ts";
import * as caches from "./prompt_cache.ts";

/** The prices of a token that is read from the cache or written to it, as shares of a plain one's. */
const CACHE_READ_PRICE = 0.1;
const CACHE_WRITE_PRICE = 1.25;

type Provider = Route & { newCache(): caches.PromptCache; prefixesOf(body: string): caches.Prefix[] };

/** Real names, since an agent chooses its prompt, its tools and its caching by the model. */
const PROVIDERS: readonly Provider[] = [
  {
    api: "responses",
    model: "gpt-5.5",
    newCache: caches.openAiCache,
    prefixesOf: (body) => caches.responsesPrefixes(JSON.parse(body), tokensIn),
  },
  {
    api: "messages",
    model: "claude-sonnet-5",
    newCache: caches.claudeCache,
    prefixesOf: (body) => caches.messagesPrefixes(JSON.parse(body), tokensIn),
  },
];

/** A tool's definition counts as its JSON. Of any other block, only what the model reads counts. */
function tokensIn(block: JsonObject): number {
  return countTokens("description" in block ? JSON.stringify(block) : textOf(block));
}

function textOf(value: Json | undefined): string {
  if (Array.isArray(value)) return value.map(textOf).join("");
  if (!isJsonObject(value)) return String(value ?? "");
  const { name, arguments: args, input, text, content, output } = value;
  return [name, args, JSON.stringify(input), text, content, output].map(textOf).join("");
}

export type TokenRow = Series & { job: string; model: string; agent: string; requests: caches.CacheUsage[] };

export async function countInputTokens(bench: Bench, lineup: Lineup): Promise<TokenRow[]> {
  const agents = await contestantsOf(bench, lineup);
  const rows: TokenRow[] = [];
  for (const job of JOBS) {
    for (const provider of PROVIDERS) {
      const able = agents.filter(({ manner }) => manner.apis.includes(provider.api));
      for (const agent of able) rows.push(await billOf(bench, agent, job, provider));
    }
  }
  return rows;
}

async function billOf(bench: Bench, agent: Contestant, job: Workload, provider: Provider): Promise<TokenRow> {
  const row: TokenRow = { job: job.title, model: provider.model, agent: agent.title, requests: [], samples: [] };
  const cache = provider.newCache();
  const observe = (body: Uint8Array) => row.requests.push(cache(provider.prefixesOf(new TextDecoder().decode(body))));
  const script: Workload["script"] = (manner) => ({ ...job.script(manner), observe });
  await record(bench, row, () => runAgent(bench, agent, { ...job, script }, provider));
  return row;
}

export function tokenTable(rows: readonly TokenRow[]): string {
  return table(
    ["Job", "Model", "Program", "First request", "All requests", "Read from the cache", "Billed"],
    3,
    rows.map(({ job, model, agent, requests, error }) => {
      if (error) return [job, model, agent, "", "", "", "failed"];
      const sum = (kind: keyof caches.CacheUsage) => requests.reduce((total, usage) => total + usage[kind], 0);
      const [sent, read, written] = [sum("promptTokens"), sum("cachedTokens"), sum("cacheWriteTokens")];
      const billed = sent - read - written + CACHE_READ_PRICE * read + CACHE_WRITE_PRICE * written;
      return [
        job,
        model,
        agent,
        figure(requests[0]!.promptTokens),
        figure(sent),
        `${figure(100 * read / sent)}%`,
        figure(billed),
      ];
    }),
  );
}
