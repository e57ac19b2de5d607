import { isBinary } from "../../base/encoding.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { WriteArguments } from "../built_in.ts";
import { shownPath } from "../output.ts";
import { assertFile } from "./assertions.ts";
import { previewEdit } from "./change.ts";
import { type Document, openDocument } from "./document.ts";
import type { Edit } from "./edit.ts";
import { assertNoTwin } from "./lookalikes.ts";
import { assertRealContent } from "./placeholders.ts";
import { syntaxWarning } from "./syntax.ts";

export async function planWrite(args: WriteArguments, context: ToolContext): Promise<Edit> {
  const { file_path, append } = args;
  const { files } = context;
  if (/[\\/]$/.test(file_path)) throw new Error(`${file_path} names a folder. Add the file's name.`);
  const path = context.resolvePath(file_path);
  const info = await files.stat(path);
  if (info) assertFile(info, file_path);
  else await assertNoTwin(file_path, context);

  const old = await openDocument(path, info?.size ?? 0, context);
  const { codec, head, isSmall } = old;
  const { bytes, text, keepsCrlf } = await encodeContent(args, old, info?.size ?? 0);

  const mayPreview = (isSmall || !append) && !isBinary(head.units) &&
    (!info || context.mayRead(await files.realPath(path)));
  const before = info ? codec.decode(head.bytes) : null;
  const after = append ? (before ?? "") + text : text;
  const preview = mayPreview ? previewEdit(shownPath(path, context), before, after) : undefined;
  const summary = `${append ? "Appended" : "Wrote"} ${bytes.length} bytes to ${file_path}` +
    (info?.size && !append ? `, in place of all the ${info.size} that it had` : "") +
    (keepsCrlf ? ", keeping its CRLF line endings" : "");
  const warning = mayPreview && isSmall && await syntaxWarning(file_path, before, after);
  return {
    write: () => files.writeBytes(path, bytes, { append }),
    report: [summary, warning].filter(Boolean).join("\n"),
    preview: preview && { ...preview, isCut: preview.isCut || !isSmall },
  };
}

/** Checks the content, and gives it the old file's encoding and line endings, since the model sees neither. */
export async function encodeContent(
  { file_path, content, append, literal }: WriteArguments,
  old: Document,
  oldSize: number,
): Promise<{ bytes: Uint8Array; text: string; keepsCrlf: boolean }> {
  const { codec, hasBom, head } = old;
  const keepsCrlf = usesCrlf(head.units) && content.includes("\n") && !content.includes("\r");
  const unmarked = hasBom ? content.replace(/^\ufeff/, "") : content;
  const text = keepsCrlf ? unmarked.replaceAll("\n", "\r\n") : unmarked;
  const bytes = codec.encode(hasBom && !append ? `\ufeff${text}` : text);
  if (!literal) await assertRealContent(file_path, content, old, !append && bytes.length < oldSize);
  return { bytes, text, keepsCrlf };
}

function usesCrlf(units: string): boolean {
  return units.includes("\r\n") && !/(?<!\r)\n/.test(units) && !isBinary(units);
}
