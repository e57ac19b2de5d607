import { isBinary } from "../../base/encoding.ts";
import type { ToolContext } from "../../core/tool.ts";
import { shownPath } from "../output.ts";
import type { WriteArguments } from "../write_file.ts";
import { changeOf } from "./change.ts";
import { type Document, eachLine, holdsValidText, isOwn, openDocument } from "./document.ts";
import type { Edit } from "./edit.ts";
import { placeholderIn } from "./placeholders.ts";
import { assertFile } from "./problems.ts";
import { withEnding } from "./text.ts";

/** The model sees neither a file's encoding nor its line endings, so what it writes takes on those that are there. */
export async function planWrite({ file_path, content, append }: WriteArguments, context: ToolContext): Promise<Edit> {
  const { files } = context;
  if (/[\\/]$/.test(file_path)) throw new Error(`${file_path} names a folder. Add the file's name.`);
  const path = context.resolvePath(file_path);
  const info = await files.stat(path);
  if (info) assertFile(info, file_path);

  const old = await openDocument(path, info?.size ?? 0, context);
  if (info?.size && !append) await refusePlaceholders(content, old, file_path);

  const { codec, hasMark, head, isSmall } = old;
  const keepsCrlf = usesCrlf(head.units) && content.includes("\n") && !content.includes("\r");
  const unmarked = hasMark ? content.replace(/^\ufeff/, "") : content;
  const text = keepsCrlf ? withEnding(unmarked, "\r\n") : unmarked;
  const bytes = codec.encode(hasMark && !append ? `\ufeff${text}` : text);

  const mayShow = (isSmall || !append) && !isBinary(head.units) &&
    (!info || context.mayRead(await files.realPath(path)));
  const before = info ? codec.decode(head.bytes) : null;
  const after = append ? (before ?? "") + text : text;
  const shown = mayShow ? changeOf(shownPath(path, context), before, after) : undefined;
  return {
    write: () => files.writeBytes(path, bytes, { append }),
    report: `${append ? "Appended" : "Wrote"} ${bytes.length} bytes to ${file_path}` +
      (info?.size && !append ? `, in place of all the ${info.size} that it had` : "") +
      (keepsCrlf ? ", keeping its CRLF line endings" : ""),
    shown: shown && { ...shown, isCut: shown.isCut || !isSmall },
  };
}

function usesCrlf(units: string): boolean {
  return units.includes("\r\n") && !/(?<!\r)\n/.test(units) && !isBinary(units);
}

/** A line with a placeholder is harmless only if the file really has that line. */
async function refusePlaceholders(content: string, old: Document, name: string): Promise<void> {
  if (!placeholderIn(content)) return;
  const lines = content.split(/\r?\n/);
  const doubtful = new Set(lines.filter(placeholderIn));
  for await (const window of old.windows(old.codec.encode(content).length + 1)) {
    eachLine(window, (line, start, end) => {
      if (doubtful.has(line) && isOwn(window, start) && holdsValidText(window, { start, end })) doubtful.delete(line);
    });
  }
  const [line] = doubtful;
  if (line === undefined) return;
  throw new Error(
    `${name} was not written: in line ${lines.indexOf(line) + 1} of content, ${placeholderIn(line)}, and the real ` +
      "value would be lost. Use replace on the parts that should change. It can also add this text, if you mean it literally.",
  );
}
