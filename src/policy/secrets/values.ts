// Finds the secret values in settings. Whatever takes headers, a URL or variables passes them through here to the redactor.
import type { Environment } from "../../base/json.ts";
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

/** The credentials among request headers or query parameters, without a scheme such as `Bearer`. */
export function secretsInFields(fields: Iterable<readonly [name: string, value: unknown]>): string[] {
  return [...fields].flatMap(([name, value]) => isCredentialField(name) ? withoutScheme(String(value)) : []);
}

/** A URL's password, as written and decoded, and the credentials in its query. */
export function secretsInUrl(url: string): string[] {
  const { password, searchParams } = URL.parse(url) ?? {};
  return [...password ? [password, percentDecoded(password)] : [], ...secretsInFields(searchParams ?? [])];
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
  return [
    ...keys,
    ...secretsInUrl(baseUrl),
    ...secretsInFields(fields.filter(([, value]) => typeof value === "string")),
  ];
}
