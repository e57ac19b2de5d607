import type { JsonObject } from "../../base/json.ts";
import { readContextTokens, resolveModelSettings } from "../../config/configuration.ts";
import { variable } from "../../config/env_file.ts";
import { chooseProvider, mergeProviderVariables } from "../../config/model/provider_choice.ts";
import { WELL_KNOWN_URLS } from "../../config/model/providers.ts";
import { IncompleteSettingsError, readOptionalSettings } from "../../config/model/settings.ts";
import type { CheckContext } from "./checks.ts";

export async function providerSection(context: CheckContext): Promise<JsonObject> {
  const { sources, managed, findings } = context;
  const provider = chooseProvider(sources, {});
  const variables = await findings.attempt(() => mergeProviderVariables(provider, sources, {})) ?? sources.operator;
  const own = (suffix: string) => variable(variables, `${provider}_${suffix}`);
  const hasKey = Boolean(own("API_KEY") ?? own("API_KEY_COMMAND"));
  await findings.attempt(() => readOptionalSettings(variables, provider));
  await findings.attempt(() => {
    try {
      resolveModelSettings(context, managed);
      if (!hasKey) findings.warn(`${provider}_API_KEY is not set, which only suits a server that asks for no key`);
    } catch (error) {
      // A spec may still name the model and the URL.
      if (!(error instanceof IncompleteSettingsError)) throw error;
      findings.warn(error.message);
    }
  });
  return {
    provider,
    api_key_present: hasKey,
    base_url: withoutCredentials(own("BASE_URL") ?? WELL_KNOWN_URLS[provider]),
    model: own("MODEL") ?? null,
    temperature_raw: variable(variables, "LLM_TEMPERATURE"),
    max_tokens_raw: variable(variables, "LLM_MAX_TOKENS"),
    context_tokens: await findings.attempt(() => readContextTokens(sources)),
    project_env_file: sources.project?.path,
  };
}

/** Strips credentials from a URL. Text that is not a URL is left out, since it may be a key in the wrong variable. */
function withoutCredentials(text: string | undefined): string | null {
  const url = URL.parse(text ?? "");
  return url?.host ? url.origin + url.pathname.replace(/^\/$/, "") : null;
}
