import { once } from "../../base/once.ts";
import type { Pricing } from "../../core/budget.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { MatchLogic } from "../../libs/model/prices.ts";
import { isLoopback } from "../../net/proxy.ts";
import { parseBaseUrl } from "../endpoint.ts";
import type { ModelRow, ProviderRow } from "./table.ts";

/** The table's names for the prefixes that it spells differently. */
const PROVIDER_IDS: Readonly<Record<string, string>> = {
  AZURE_OPENAI: "azure",
  BEDROCK: "aws",
  GEMINI: "google",
  MOONSHOT: "moonshotai",
  VERTEX: "google",
  XAI: "x-ai",
};

/** Nobody can host these makers' closed models, so an unknown endpoint that offers one is a gateway to its maker. */
const CLOSED_MODEL_MAKERS = ["anthropic", "openai", "google", "x-ai"];
const CLOSED_MODEL = /^(claude|gpt-\d|o\d|gemini|grok)/;

/** These prefixes are also used for any server that speaks their API. */
const GENERIC_PREFIXES = ["OPENAI", "ANTHROPIC"];

const modelTable = once(async () => (await import("./table.ts")).readModelTable());

type Endpoint = Pick<ModelSettings, "baseUrl" | "provider">;

/** The table's row for a model at this endpoint, if it has one. */
export async function lookUpModel(endpoint: Endpoint, model: string): Promise<ModelRow | undefined> {
  const name = model.trim().toLowerCase();
  // Gateways put the maker in front, as in `anthropic/claude-sonnet-4-6`.
  const bareName = name.slice(name.lastIndexOf("/") + 1);
  const isLocal = GENERIC_PREFIXES.includes(endpoint.provider ?? "OPENAI") &&
    isLoopback(parseBaseUrl({ ...endpoint, model }).hostname);
  if (isLocal && !CLOSED_MODEL.test(bareName)) return undefined;

  const { providers } = await modelTable();
  const find = (ids: string[], name: string) =>
    ids.values().flatMap((id) => providers.find((provider) => provider.id === id)?.models ?? [])
      .find(({ match }) => matches(match, name));
  const seller = findSeller(providers, endpoint);
  const sellers = seller ? [seller.id, ...seller.resells] : [];
  return find(sellers, name) ?? (CLOSED_MODEL.test(bareName) ? find(CLOSED_MODEL_MAKERS, bareName) : undefined);
}

/** The prices for a request with this many input tokens. Some models cost more from a certain size on. */
export function pricesFor({ tiers }: ModelRow, promptTokens: number): Pricing | undefined {
  return tiers.findLast(({ above }) => promptTokens > above) ?? tiers[0];
}

function findSeller(providers: ProviderRow[], { baseUrl, provider }: Endpoint): ProviderRow | undefined {
  const byUrl = providers.find(({ urlPattern }) => new RegExp(`^(?:${urlPattern})`).test(baseUrl));
  if (byUrl || !provider || GENERIC_PREFIXES.includes(provider)) return byUrl;
  return providers.find(({ id }) => id === (PROVIDER_IDS[provider] ?? provider.toLowerCase()));
}

function matches(logic: MatchLogic, name: string): boolean {
  if ("or" in logic) return logic.or.some((part) => matches(part, name));
  if ("and" in logic) return logic.and.every((part) => matches(part, name));
  if ("equals" in logic) return name === logic.equals.toLowerCase();
  if ("starts_with" in logic) return name.startsWith(logic.starts_with.toLowerCase());
  if ("ends_with" in logic) return name.endsWith(logic.ends_with.toLowerCase());
  if ("contains" in logic) return name.includes(logic.contains.toLowerCase());
  return new RegExp(logic.regex).test(name);
}
