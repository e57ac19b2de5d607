import { encodingOf, isBinary } from "../../base/encoding.ts";
import type { Environment } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { messageOf } from "../../core/errors.ts";
import { htmlToMarkdown } from "../../libs/mdream.ts";
import type { FetchOutcome } from "./checked_fetch.ts";
import type { WebOptions, WebSettings } from "./options.ts";
import { transfer, type WebResponse, withTimeLimit } from "./transfer.ts";

const JINA_READER = "https://r.jina.ai/";
/** A page with scripts and less text than this is assumed to be rendered by them. */
const SCRIPT_ONLY_CHARS = 200;
const EXCLUDED_ELEMENTS = ["script", "style", "noscript", "template", "svg", "nav", "footer"];

type Content = { status: string; text: string; isCut: boolean; needsScripts?: boolean };

/** The text of a page. The fallback is an outside service, so it is used only for public pages. */
export async function readContent(
  { url, isPublic, reply }: FetchOutcome,
  extract: boolean,
  { options: { fallback }, environment }: WebSettings,
  signal: AbortSignal,
): Promise<Content> {
  const direct = reply instanceof Error ? reply : extractContent(reply, url, extract);
  if (fallback && isPublic && extract && (direct instanceof Error || direct.needsScripts)) {
    try {
      return await withTimeLimit(signal, (signal) => fetchThroughReader(url, fallback, environment, signal));
    } catch (error) {
      signal.throwIfAborted();
      if (direct instanceof Error) throw new Error(`${direct.message}\nThe fallback failed too: ${messageOf(error)}`);
    }
  }
  if (direct instanceof Error) throw direct;
  return direct;
}

function extractContent(reply: WebResponse, url: URL, extract: boolean): Content | Error {
  const { status, isCut } = reply;
  const type = (reply.headers.get("content-type") ?? "").replace(/;.*/, "").trim().toLowerCase();
  const source = decode(reply);
  if (isBinary(source) || /^(image\/(?!svg)|audio\/|video\/|application\/pdf$)/.test(type)) {
    return new Error(`HTTP ${status} from ${url}: the content (${type || "no type"}) is not text.`);
  }
  const isHtml = type ? /\bx?html\b/.test(type) : /^\s*<(!doctype html|html)/i.test(source);
  const converts = isHtml && (extract || status >= 300);
  const text = converts ? toMarkdown(source, url) : source;
  if (status >= 300) return new Error(`HTTP ${status} from ${url}\n${oneLine(text, 500)}`.trimEnd());
  const needsScripts = converts && text.length < SCRIPT_ONLY_CHARS && /<script\b/i.test(source);
  return { status: String(status), text, isCut, needsScripts };
}

// The converter's `clean` options stay off: on a page full of brackets they take quadratic time.
function toMarkdown(html: string, url: URL): string {
  return htmlToMarkdown(html, {
    plugins: { filter: { exclude: EXCLUDED_ELEMENTS } },
    hooks: [{
      // The converter's own option joins links to an origin, which is wrong for `../other.html`.
      processAttributes({ attributes }) {
        for (const name of ["href", "src"]) {
          const target = attributes[name];
          if (!target || target.startsWith("#")) continue;
          attributes[name] = target.startsWith("data:") ? "" : URL.parse(target, url)?.href ?? target;
        }
      },
    }],
  }).trim();
}

/** Decodes a body in the character set that the server, or else the page, declares. */
function decode({ headers, body }: WebResponse): string {
  const start = new TextDecoder().decode(body.subarray(0, 2048));
  const declared = /charset=["']?([\w-]+)/i.exec(headers.get("content-type") ?? "") ??
    /<meta\s[^>]*charset=["']?([\w-]+)/i.exec(start);
  try {
    return new TextDecoder(declared?.[1] ?? encodingOf(body)).decode(body);
  } catch {
    // Browsers also ignore a character set that they do not know.
    return new TextDecoder().decode(body);
  }
}

async function fetchThroughReader(
  url: URL,
  { apiKey, url: reader = JINA_READER }: NonNullable<WebOptions["fallback"]>,
  environment: Environment,
  signal: AbortSignal,
): Promise<Content> {
  const address = new URL(`${reader.replace(/\/$/, "")}/${url}`);
  const headers = apiKey ? { authorization: `Bearer ${apiKey}` } : undefined;
  const reply = await transfer(address, { headers, signal }, environment);
  if (reply.status !== 200) throw new Error(`HTTP ${reply.status}`);
  return { status: "200 (through the Jina reader)", text: decode(reply), isCut: reply.isCut };
}
