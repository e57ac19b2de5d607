import { encodingOf, isBinary } from "../../base/encoding.ts";
import type { Environment } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { messageOf } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import { htmlToMarkdown } from "../../libs/markdown.ts";
import { unlessFailing } from "../../os/files.ts";
import type { FetchArguments } from "../built_in.ts";
import { cutPoint, maxBodyChars } from "../output.ts";
import { checkedFetch, type FetchOutcome } from "./checked_fetch.ts";
import type { WebOptions, WebSettings } from "./options.ts";
import { MAX_BODY_BYTES, transfer, type WebResponse, withTimeLimit } from "./transfer.ts";

const PAGE_CHARS = 20_000;
const JINA_READER = "https://r.jina.ai/";
/** A page with scripts and less text than this is assumed to be rendered by them. */
const SCRIPT_ONLY_CHARS = 200;
const EXCLUDED_ELEMENTS = ["script", "style", "noscript", "template", "svg", "nav", "footer"];

type Content = { status: string; text: string; isCut: boolean; needsScripts?: boolean };

export async function fetchPage(args: FetchArguments, settings: WebSettings, context: ToolContext): Promise<string> {
  const { extract_text = true, offset = 0 } = args;
  const first = URL.parse(args.url);
  if (!first) throw new Error("url is not valid. Give a whole URL, such as https://example.com/page.");
  if (offset < 0) throw new Error("offset cannot be negative.");

  const fetched = await checkedFetch(first, settings, context);
  const { status, text, isCut, needsScripts } = await readContent(fetched, extract_text, settings, context.signal);
  if (offset > 0 && offset >= text.length) {
    throw new Error(`offset is past the end: the text has ${text.length} characters.`);
  }
  const limit = offset + Math.min(PAGE_CHARS, maxBodyChars(context));
  const end = cutPoint(text, limit, -1);
  const note = end < text.length
    ? `[Characters ${offset}-${end} of ${text.length}. Continue with offset=${end}.]`
    : isCut
    ? `[Only the first ${MAX_BODY_BYTES} bytes were downloaded.]`
    : needsScripts && "[The page may need JavaScript to show more.]";
  const heading = `URL: ${oneLine(fetched.url.href, 400)}\nStatus: ${status}`;
  return [heading, text.slice(offset, end), note].filter(Boolean).join("\n\n");
}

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
  // Browsers also ignore a character set that they do not know.
  const decoder = unlessFailing(() => new TextDecoder(declared?.[1] ?? encodingOf(body))) ?? new TextDecoder();
  return decoder.decode(body);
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
