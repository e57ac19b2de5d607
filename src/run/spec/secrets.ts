// A spec is checked in and printed in logs, so a secret in it is already leaking.
// A match refuses the run, so these tests are narrower than those that only mask a value, such as `isCredentialField`.
import type { FieldPath, Problem } from "../../config/documents/validation.ts";
import { isSecretKey, isSecretName } from "../../policy/secrets/names.ts";
import { redactTokens } from "../../policy/secrets/shapes.ts";
import { isLong, passwordsInUrls } from "../../policy/secrets/values.ts";

const ADVICE = "a spec must not hold secrets";
const REFERENCE = /\$\{\w+(?::-)?\}|\$\w+/g;

/** Finds secrets in a spec before it is validated. The messages never quote the value. */
export function findSecrets(value: unknown, path: FieldPath = []): Problem[] {
  if (typeof value === "string") {
    const message = checkText(value, path);
    return message ? [{ path, message }] : [];
  }
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => {
    if (Array.isArray(value)) return findSecrets(member, [...path, Number(key)]);
    if (findTokenKind(key)) return [{ path, message: `has a key that looks like a token; ${ADVICE}` }];
    const message = checkKeyAndValue(key, member, path);
    return message ? [{ path: [...path, key], message }] : findSecrets(member, [...path, key]);
  });
}

function checkKeyAndValue(key: string, value: unknown, [field, , block]: FieldPath): string | undefined {
  if (field === undefined && (isSecretKey(key) || /^key$|_key$/i.test(key))) {
    return `${ADVICE}; set the provider's variable, such as OPENAI_API_KEY`;
  }
  if (field !== "mcp_servers" || block === undefined || typeof value !== "string") return undefined;
  const isSecret = isSecretKey(key) || (block === "env" && isSecretName(key)) ||
    (block === "headers" && /-key$/i.test(key));
  return isSecret && isLiteralValue(value) ? `${ADVICE}; write $NAME to take it from a variable` : undefined;
}

function checkText(text: string, [field]: FieldPath): string | undefined {
  const kind = findTokenKind(text);
  if (kind) return `holds what looks like a secret (${kind}); ${ADVICE}`;
  // Prose and commands quote URLs such as postgres://user:password@localhost, which are no secrets.
  const isAddress = field === "base_url" || field === "mcp_servers";
  if (isAddress ? hasCredentials(text) : hasRandomPassword(text)) return `holds a URL with credentials; ${ADVICE}`;
  const option = field === "mcp_servers" && /^--([\w-]+)=(.*)$/s.exec(text);
  if (option && isSecretKey(option[1]!) && isLiteralValue(option[2]!)) {
    return `${ADVICE}; write $NAME to take it from a variable`;
  }
}

/** Only shapes that are hardly ever anything else, so that a prompt may talk about passwords. */
function findTokenKind(text: string): string | undefined {
  const redacted = redactTokens(text);
  return redacted === text ? undefined : /\[REDACTED:(\w+)\]/.exec(redacted)?.[1];
}

/** Neither a variable, nor a switch, nor the path of a file that holds the secret. */
function isLiteralValue(value: string): boolean {
  return value.trim() !== "" && value.search(REFERENCE) < 0 &&
    !/^(true|false|[01]|(~|\.{0,2})\/[\w./-]*)$/i.test(value);
}

function hasCredentials(text: string): boolean {
  const query = /^\w+:\/\//.test(text) ? [...URL.parse(text)?.searchParams ?? []] : [];
  return passwordsInUrls(text).some(isLiteralValue) ||
    query.some(([name, value]) => (isSecretKey(name) || /^(key|sig)$/i.test(name)) && isLiteralValue(value));
}

function hasRandomPassword(text: string): boolean {
  return passwordsInUrls(text).some((password) => isLong(password) && /\d/.test(password) && !/[${<]/.test(password));
}
