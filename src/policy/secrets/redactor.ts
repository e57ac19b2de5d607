import type { Redactor } from "../../core/ports/permissions.ts";
import { isSecretKey } from "./names.ts";
import { redactTokens } from "./shapes.ts";

export const MASK = "[REDACTED]";
export const SHORTEST_SECRET = 8;
const SHORTEST_CREDENTIAL = 6;
/** A line of a multi-line secret, such as a PEM key, is masked by itself if it is at least this long. */
const SHORTEST_LINE = 20;

/** Makes a redactor that knows these secret values. */
export function createRedactor(secrets: Iterable<string> = []): Redactor {
  /** Longest first, so that a secret is masked whole where another one is its beginning. */
  let spellings: string[] = [];

  function add(secret: string): void {
    const value = secret.trim();
    if (isPlaceholder(value) || spellings.includes(value)) return;
    spellings = [...new Set([...spellings, ...encodedForms(value)])].sort((a, b) => b.length - a.length);
  }

  function mask(text: string): string {
    return text.length < SHORTEST_SECRET ? text : maskSettled(text, spellings, false).masked;
  }

  function scrub(value: unknown, key = ""): unknown {
    if (typeof value === "string") {
      return value !== "" && isSecretKey(key) && !value.startsWith("[REDACTED") ? MASK : redactTokens(mask(value));
    }
    if (Array.isArray(value)) {
      const items = value.map((item) => scrub(item, key));
      return items.every((item, index) => Object.is(item, value[index])) ? value : items;
    }
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
    let changed = false;
    const entries = Object.entries(value).map(([name, member]) => {
      const entry = [mask(name), scrub(member, name)];
      changed ||= entry[0] !== name || !Object.is(entry[1], member);
      return entry;
    });
    return changed ? Object.fromEntries(entries) : value;
  }

  for (const secret of secrets) add(secret);
  return {
    add,
    mask,
    find: (text) => spellings.filter((spelling) => text.includes(spelling)),
    scrub: <T>(value: T) => scrub(value) as T,
    stream() {
      let held = "";
      const advance = (chunk: string, moreFollows: boolean) => {
        const { masked, rest } = maskSettled(held + chunk, spellings, moreFollows);
        held = rest;
        return masked;
      };
      return { push: (chunk) => advance(chunk, true), flush: () => advance("", false) };
    },
  };
}

/** Masks what was sent to a server in that server's error. There even a short key or a plain word is likely an echo. */
export function maskCredentials(text: string, credentials: readonly string[]): string {
  const values = credentials.map((value) => value.trim()).filter((value) => value.length >= SHORTEST_CREDENTIAL);
  return maskSettled(text, values.flatMap(encodedForms).sort((a, b) => b.length - a.length), false).masked;
}

/** Local servers take any key, and test databases a password such as `postgres`. Masking those would garble text. */
function isPlaceholder(value: string): boolean {
  return value.length < SHORTEST_SECRET || /^([a-z]{1,11}|[A-Z]{1,11}|lm-studio|not[-_]needed)$/.test(value);
}

/** The value as it is, as JSON and URLs escape it, in hex and in base64, and each long line of it. */
function encodedForms(value: string): string[] {
  const encoder = new TextEncoder();
  const bytes = encoder.encode(value);
  // Inside longer data, as in `user:key`, base64 depends on the offset. Keep the digits that only the value decides.
  const embedded = [0, 1, 2].map((offset) =>
    encoder.encode(" ".repeat(offset) + value).toBase64()
      .slice(Math.ceil(offset * 4 / 3), Math.floor((offset + bytes.length) * 4 / 3))
  );
  return [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
    bytes.toHex(),
    bytes.toBase64(),
    ...embedded,
    ...value.split("\n").map((line) => line.trim()).filter((line) =>
      line.length >= SHORTEST_LINE && !line.startsWith("-----")
    ),
  ];
}

/** Masks from left to right. If more text follows, it stops where that text could still complete a secret. */
function maskSettled(
  text: string,
  spellings: readonly string[],
  moreFollows: boolean,
): { masked: string; rest: string } {
  const found = spellings.map((spelling) => ({ spelling, at: text.indexOf(spelling) })).filter(({ at }) => at >= 0);
  let masked = "";
  let position = 0;
  let settled = -1;
  while (true) {
    if (settled < position) settled = moreFollows ? startOfUnfinished(text, position, spellings) : text.length;
    let first: (typeof found)[number] | undefined;
    for (const next of found) {
      if (next.at >= 0 && next.at < position) next.at = text.indexOf(next.spelling, position);
      if (next.at >= 0 && next.at < (first?.at ?? settled)) first = next;
    }
    if (!first) return { masked: masked + text.slice(position, settled), rest: text.slice(settled) };
    masked += text.slice(position, first.at) + MASK;
    position = first.at + first.spelling.length;
  }
}

/** The first index, from `from` on, at which the rest of the text is a prefix of a spelling; else the text's length. */
function startOfUnfinished(text: string, from: number, spellings: readonly string[]): number {
  let earliest = text.length;
  for (const spelling of spellings) {
    const initial = spelling.charAt(0);
    let at = text.indexOf(initial, Math.max(from, text.length - spelling.length + 1));
    while (at >= 0 && at < earliest && !spelling.startsWith(text.slice(at))) at = text.indexOf(initial, at + 1);
    if (at >= 0 && at < earliest) earliest = at;
  }
  return earliest;
}
