// npm and Maven keep mirrors and tokens in one file, which is hidden. Commands get a copy without the tokens.
import type { Environment } from "../../base/json.ts";
import { isSecretName } from "../../policy/secrets/names.ts";
import { secretsInSettings } from "../../policy/secrets/values.ts";

const NPM_CREDENTIAL = /(^|:)(_auth|_authToken|_password|username|key|keyfile|cert|certfile|otp)$/i;
const USER_IN_URL = /(?<=:\/\/)[^\s/@<]*@/g;

/** A setting that only refers to variables stays if commands get those. Yarn and pnpm fail on one that is unset. */
export function npmrcWithoutCredentials(text: string, environment: Environment): string {
  return text.split(/\r?\n/).flatMap((line) => {
    const [, name, value = ""] = /^\s*([^#;=\s][^=]*?)\s*=\s*(.*?)\s*$/.exec(line) ?? [];
    const references = Array.from(line.matchAll(/\$\{(\w+)\}/g), (match) => match[1]!);
    if (name === undefined || references.some((variable) => environment[variable] === undefined)) return [];
    if (/^"?\$\{\w+\}"?$/.test(value)) return `${name}=${value}\n`;
    const setting = `${name}=${value.replace(USER_IN_URL, "")}\n`;
    return NPM_CREDENTIAL.test(name) || isSecretName(name) || secretsInSettings(setting).length > 0 ? [] : setting;
  }).join("");
}

const MAVEN_ELEMENT = /<([\w.-]+)>((?:[^<]|<!\[CDATA\[[^]*?\]\]>)*)<\/\1\s*>/g;

export function mavenSettingsWithoutCredentials(text: string): string {
  const without = (part: string, isCredential: (name: string, element: string) => boolean) =>
    part.replace(MAVEN_ELEMENT, (element, name: string, value: string) => {
      const isReference = /^\s*\$\{[\w.]+\}\s*$/.test(value);
      return !isReference && isCredential(name, element) ? "" : element;
    });
  // Whatever a server has beside its id is there to log in with, such as a header with a token.
  const withoutLogins = text.replace(/<!--[^]*?-->/g, "")
    .replace(/<servers>[^]*<\/servers>/, (servers) => without(servers, (name) => name !== "id" && name !== "name"));
  return without(
    withoutLogins.replace(USER_IN_URL, ""),
    (name, element) => isSecretName(name) || secretsInSettings(element).length > 0,
  );
}
