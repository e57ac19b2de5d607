import { lineSplitter, type ReadContext, readTextChunks } from "../files/text.ts";
import { excerpt } from "../output.ts";
import type { ShownLine } from "./scope.ts";

/** More than an excerpt shows, so that it can end between two words. */
const KEPT_CHARS = 1000;

/** A file's matching lines, with up to `count` lines before and after each. */
export async function withContextLines(
  path: string,
  matches: readonly ShownLine[],
  count: number,
  reader: ReadContext,
): Promise<ShownLine[]> {
  const lines: ShownLine[] = [];
  let [number, next] = [0, 0];
  const split = lineSplitter(KEPT_CHARS, (text) => {
    number++;
    const [previous, coming] = [matches[next - 1], matches[next]];
    if (coming?.number === number) lines.push(matches[next++]!);
    else if ((previous && number - previous.number <= count) || (coming && coming.number - number <= count)) {
      lines.push({ number, text: excerpt(text, 0), isContext: true });
    }
  });
  for await (const { text, last } of readTextChunks(path, reader)) {
    split(text, last);
    if (number >= matches.at(-1)!.number + count) break;
  }
  return lines;
}
