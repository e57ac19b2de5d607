// Finds the secret values in settings. Whatever takes headers, a URL or variables passes them through here to the redactor.
import { type Environment, isJsonObject } from "../../base/json.ts";
import { percentDecoded } from "../../base/text.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import { isCredentialField, isSecretName } from "./names.ts";

/** Shorter values of secret-shaped names are mostly words, such as `postgres`, and masking those would garble code. */
const LONG_VALUE = 12;

export function isLong(value: string): boolean {
  return value.length >= LONG_VALUE;
}

export function passwordsInUrls(text: string): string[] {
  if (!text.includes("://")) return [];
  return Array.from(text.matchAll(/:\/\/[^\s:/@]{0,256}:([^\s/@]{1,4096})@/g), (match) => match[1]!);
}

/** The credentials among headers, query parameters or nested body fields, without a scheme such as `Bearer`. */
export function secretsInFields(fields: Iterable<readonly [name: string, value: unknown]>): string[] {
  return [...fields].flatMap(([name, value]) => {
    if (isJsonObject(value)) return secretsInFields(Object.entries(value));
    if (Array.isArray(value)) return secretsInFields(value.map((item) => [name, item]));
    return typeof value === "string" && isCredentialField(name) ? withoutScheme(value) : [];
  });
}

/** A URL's password and the credentials in its query, both as written and decoded. */
export function secretsInUrl(url: string): string[] {
  const { password = "", search = "" } = URL.parse(url) ?? {};
  // Decoding reads a `+` as a space, but in a base64 key it is meant as it stands.
  const queries = [search, search.replaceAll("+", "%2B"), search.replace(/[%+]/g, encodeURIComponent)];
  const inQuery = queries.flatMap((query) => secretsInFields(new URLSearchParams(query)));
  return [...new Set([password, percentDecoded(password), ...inQuery])].filter(Boolean);
}

/** The long values of variables with secret-shaped names, and long passwords in the URLs of any variable. */
export function secretsInVariables(variables: Environment): string[] {
  return Object.entries(variables).flatMap(([name, value]) => [
    ...isSecretName(name) && !looksLikePath(value) ? [value.trim()] : [],
    ...passwordsInUrls(value),
  ]).filter(isLong);
}

/** The credential in an `Authorization` value, whose space may be percent-encoded. */
export function withoutScheme(value: string): string {
  return value.trim().replace(/^(Basic|Bearer|Token|ApiKey|Api-Token)(%20| )+/i, "");
}

/** Whether a value names the file that holds a secret. Base64 can start with a slash too, and does not count. */
export function looksLikePath(value: string): boolean {
  return /^(~|\.{0,2})\/[\w./-]*$/.test(value) && !/^(?=.*[A-Z])(?=.*\d)[A-Za-z0-9/]{32,}$/.test(value);
}

/** Every credential that these settings would send. */
export function secretsInModelSettings(settings: ModelSettings): string[] {
  const { apiKey, baseUrl, extraHeaders, extraQuery, extraBody, clientCertificate } = settings;
  const fields = [extraHeaders, extraQuery, extraBody].flatMap((block) => Object.entries(block ?? {}));
  const keys = [apiKey, clientCertificate?.key].filter((key) => key !== undefined);
  return [...keys, ...secretsInUrl(baseUrl), ...secretsInFields(fields)];
}
