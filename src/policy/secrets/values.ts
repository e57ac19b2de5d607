// Finds the secret values in settings. Whatever takes headers, a URL or variables passes them through here to the redactor.
import { type Environment, isJsonObject } from "../../base/json.ts";
import { percentDecoded } from "../../base/text.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import { hintsAtSecret, isCredentialField, isSecretName } from "./names.ts";
import { findTokens } from "./shapes.ts";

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

/** Whether a variable's whole value is a secret, by the words of its name and the shape of the value. */
export function isSecretVariable(name: string, value: string): boolean {
  if (isSecretName(name)) return true;
  // Git refuses to start if one of these is missing. A credential in one is masked.
  if (/^GIT_CONFIG_(KEY|VALUE)_\d+$/.test(name) || !isLong(value)) return false;
  if (hintsAtSecret(name) && !looksLikePath(value) && looksGenerated(value)) return true;
  return findTokens(value).includes(value.trim());
}

/** Whether a value holds a long run of letters and digits that nobody would have made up, such as a key or a UUID. */
function looksGenerated(value: string): boolean {
  const runs = value.match(/[A-Za-z0-9+]{16,256}|[0-9a-f]{8}-[0-9a-f-]{27}/g) ?? [];
  const countChanges = (run: string) => run.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0;
  return runs.some((run) => countChanges(run) >= (/\d/.test(run) ? 4 : run.length / 5));
}

/** The long values of secret variables, and the credentials inside any variable's value. */
export function secretsInVariables(variables: Environment): string[] {
  const secrets = Object.entries(variables).flatMap(([name, value]) => {
    if (!isLong(value) || looksLikePath(value)) return [];
    // A secret such as DOCKER_AUTH_CONFIG is a document, of which a command may print just one field.
    if (isSecretVariable(name, value)) return [value.trim(), ...secretsInSettings(value)];
    return [...secretsInText(value), ...secretsInBundlerLogin(name, value)];
  });
  return [...new Set(secrets)].filter(isLong);
}

/** `name = value` and `"name": "value"`, `<name>value</name>`, and the `password value` of a netrc file. */
const ASSIGNMENTS = [
  /(?<![\w.-])([\w.-]{1,128})["']?[ \t]{0,32}[:=][ \t]{0,32}(?=["']?([^\s"',]{1,4096}))/g,
  /<([\w.-]{1,64})>\s{0,64}([^\s<]{1,4096})\s{0,64}<\//g,
  /(?<!\S)(password|"?[^\s"]{0,256}_authToken"?)[ \t]+"?([^\s"=]\S{0,4096}?)"?(?!\S)/g,
];

/** The credentials in a tool's settings, whether those are INI, YAML, TOML, JSON or XML. */
export function secretsInSettings(text: string): string[] {
  const assigned = ASSIGNMENTS.flatMap((pattern) => [...text.matchAll(pattern)])
    .filter(([, , value]) => isLiteral(value!))
    .flatMap(([, name, value]) => isSecretVariable(name!, value!) ? value! : secretsInBundlerLogin(name!, value!));
  return [...new Set([...assigned, ...assigned.flatMap(decodeBasicPassword), ...secretsInText(text)])].filter(isLong);
}

/** Bundler names a login after its host: `BUNDLE_GEMS__EXAMPLE__COM=user:token`. */
function secretsInBundlerLogin(name: string, value: string): string[] {
  return /^BUNDLE_\w+__/.test(name) && !/[/\s]/.test(value) ? value.split(":").filter(looksGenerated) : [];
}

/** A member of a connection string, a query or a list of flags: `;Password=x`, `&sig=x`, `-Drepo.token=x`. */
const PARAMETER = /(?:^|[;?&] ?|(?<!\S)(?:--|-D))([\w.-]{1,128})=["']?([^\s;&"']{1,4096})/g;

/** Any text may be searched, such as a commit message, so the value has to look generated unless it is a password. */
function secretsInParameters(text: string): string[] {
  return [...text.matchAll(PARAMETER)]
    .filter(([, name, value]) =>
      /passw(or)?d$|^pwd$/i.test(name!)
        ? isLiteral(value!) && !value!.includes("(")
        : isCredentialField(name!) && isLiteral(value!) && looksGenerated(percentDecoded(value!))
    )
    .flatMap(([, , value]) => [value!, percentDecoded(value!)]);
}

/** Not a path, and not a reference such as `${NPM_TOKEN}` or `var.token`. */
function isLiteral(value: string): boolean {
  return !looksLikePath(value) && !/^[$%{<]|^[a-z_]+(\.[a-z_]+)+$/.test(value);
}

/** The credentials that show by their form: tokens of known formats, and those in URLs, parameters and headers. */
function secretsInText(text: string): string[] {
  const captures = (pattern: RegExp) => Array.from(text.matchAll(pattern), (match) => match[1]!);
  const headers = captures(/(?:authorization|-token):[ \t]{0,8}(?:\w{5,6} )?([\w.~+/=-]{12,4096})/gi);
  // A URL may have a token as its user name. Real user names are shorter.
  const userNames = captures(/https?:\/\/([\w-]{32,256})(?::[\w-]{0,20})?@/g);
  const passwords = passwordsInUrls(text).filter(isLiteral);
  const inHeaders = [...headers, ...headers.flatMap(decodeBasicPassword)];
  return [...findTokens(text), ...inHeaders, ...passwords, ...userNames, ...secretsInParameters(text)];
}

/** The password in `user:password`, written in base64. */
export function decodeBasicPassword(credentials: string): string[] {
  try {
    return /^[ -9;-~]*:([!-~]+)$/.exec(atob(credentials))?.slice(1) ?? [];
  } catch {
    return [];
  }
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
  const { apiKey, baseUrl, extraHeaders, extraQuery, extraBody, clientCertificate, aws } = settings;
  const fields = [extraHeaders, extraQuery, extraBody].flatMap((block) => Object.entries(block ?? {}));
  const keys = [apiKey, clientCertificate?.key, aws?.secretAccessKey, aws?.sessionToken].filter((key) =>
    key !== undefined
  );
  return [...keys, ...secretsInUrl(baseUrl), ...secretsInFields(fields)];
}
