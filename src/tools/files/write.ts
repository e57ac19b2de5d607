import { isBinary } from "../../base/encoding.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { WriteArguments } from "../built_in.ts";
import { shownPath } from "../output.ts";
import { assertFile } from "./assertions.ts";
import { previewEdit } from "./change.ts";
import { type Document, eachLine, holdsValidText, openDocument, ownsIndex } from "./document.ts";
import type { Edit } from "./edit.ts";
import { explainPlaceholder } from "./placeholders.ts";

/** Plans a write that keeps an existing file's encoding and line endings, since the model sees neither. */
export async function planWrite({ file_path, content, append }: WriteArguments, context: ToolContext): Promise<Edit> {
  const { files } = context;
  if (/[\\/]$/.test(file_path)) throw new Error(`${file_path} names a folder. Add the file's name.`);
  const path = context.resolvePath(file_path);
  const info = await files.stat(path);
  if (info) assertFile(info, file_path);

  const old = await openDocument(path, info?.size ?? 0, context);
  if (info?.size && !append) await refusePlaceholders(content, old, file_path);

  const { codec, hasBom, head, isSmall } = old;
  const keepsCrlf = usesCrlf(head.units) && content.includes("\n") && !content.includes("\r");
  const unmarked = hasBom ? content.replace(/^\ufeff/, "") : content;
  const text = keepsCrlf ? unmarked.replaceAll("\n", "\r\n") : unmarked;
  const bytes = codec.encode(hasBom && !append ? `\ufeff${text}` : text);

  const mayPreview = (isSmall || !append) && !isBinary(head.units) &&
    (!info || context.mayRead(await files.realPath(path)));
  const before = info ? codec.decode(head.bytes) : null;
  const after = append ? (before ?? "") + text : text;
  const preview = mayPreview ? previewEdit(shownPath(path, context), before, after) : undefined;
  return {
    write: () => files.writeBytes(path, bytes, { append }),
    report: `${append ? "Appended" : "Wrote"} ${bytes.length} bytes to ${file_path}` +
      (info?.size && !append ? `, in place of all the ${info.size} that it had` : "") +
      (keepsCrlf ? ", keeping its CRLF line endings" : ""),
    preview: preview && { ...preview, isCut: preview.isCut || !isSmall },
  };
}

function usesCrlf(units: string): boolean {
  return units.includes("\r\n") && !/(?<!\r)\n/.test(units) && !isBinary(units);
}

/** Refuses content with a placeholder, which would overwrite the real value, unless the file has that very line. */
async function refusePlaceholders(content: string, old: Document, name: string): Promise<void> {
  if (!explainPlaceholder(content)) return;
  const lines = content.split(/\r?\n/);
  const suspect = new Set(lines.filter(explainPlaceholder));
  for await (const window of old.windows(old.codec.encode(content).length + 1)) {
    eachLine(window, (line, start, end) => {
      if (suspect.has(line) && ownsIndex(window, start) && holdsValidText(window, { start, end })) suspect.delete(line);
    });
  }
  const [line] = suspect;
  if (line === undefined) return;
  throw new Error(
    `${name} was not written: in line ${lines.indexOf(line) + 1} of content, ${
      explainPlaceholder(line)
    }, and the real ` +
      "value would be lost. Use replace on the parts that should change. It can also add this text, if you mean it literally.",
  );
}
