import type { JsonObject } from "../../base/json.ts";
import { contextTokensOf, modelSettingsOf } from "../../config/configuration.ts";
import { variable } from "../../config/env_file.ts";
import { chooseProvider, variablesFor } from "../../config/model/provider_choice.ts";
import { WELL_KNOWN_URLS } from "../../config/model/providers.ts";
import { IncompleteSettingsError, tuningFrom } from "../../config/model/settings.ts";
import type { Examination } from "./examination.ts";

export async function providerSection(examination: Examination): Promise<JsonObject> {
  const { sources, managed, notes } = examination;
  const provider = chooseProvider(sources, {});
  const variables = await notes.attempt(() => variablesFor(provider, sources, {})) ?? sources.operator;
  const own = (suffix: string) => variable(variables, `${provider}_${suffix}`);
  const hasKey = Boolean(own("API_KEY") ?? own("API_KEY_COMMAND"));
  await notes.attempt(() => tuningFrom(variables, provider));
  await notes.attempt(() => {
    try {
      modelSettingsOf(examination, managed);
      if (!hasKey) notes.warn(`${provider}_API_KEY is not set, which only suits a server that asks for no key`);
    } catch (error) {
      // A spec may still name the model and the URL.
      if (!(error instanceof IncompleteSettingsError)) throw error;
      notes.warn(error.message);
    }
  });
  return {
    provider,
    api_key_present: hasKey,
    base_url: withoutCredentials(own("BASE_URL") ?? WELL_KNOWN_URLS[provider]),
    model: own("MODEL") ?? null,
    temperature_raw: variable(variables, "LLM_TEMPERATURE"),
    max_tokens_raw: variable(variables, "LLM_MAX_TOKENS"),
    context_tokens: await notes.attempt(() => contextTokensOf(sources)),
    project_env_file: sources.project?.path,
  };
}

/** What is not a URL may be a key in the wrong variable. */
function withoutCredentials(text: string | undefined): string | null {
  const url = URL.parse(text ?? "");
  return url?.host ? url.origin + url.pathname.replace(/^\/$/, "") : null;
}
