import { oneLine } from "../../base/text.ts";
import type { ToolContext } from "../../core/tool.ts";
import { cutPoint, maxBodyChars } from "../output.ts";
import type { FetchArguments } from "../web_fetch.ts";
import { checkedFetch } from "./checked_fetch.ts";
import { readContent } from "./content.ts";
import type { WebSettings } from "./options.ts";
import { MAX_BODY_BYTES } from "./transfer.ts";

const PAGE_CHARS = 20_000;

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
