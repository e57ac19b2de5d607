// The patch format that GPT models are trained on. Policy needs its paths, so it is parsed before a call is judged.
import { clip } from "../../base/text.ts";

/** A line of a hunk: context, removed or added. */
export type HunkLine = { sign: " " | "-" | "+"; text: string };

/** One change to a file. `anchors` are the texts of its `@@` lines, which name lines somewhere above it. */
export type Hunk = { anchors: string[]; lines: HunkLine[]; endsFile: boolean };

/** What a patch does to one file. */
export type Section =
  | { kind: "add"; path: string; content: string }
  | { kind: "delete"; path: string }
  | { kind: "update"; path: string; moveTo?: string; hunks: Hunk[] };

/** A line of the patch, with its number for messages. */
type Line = { text: string; number: number };

export const BEGIN_PATCH = "*** Begin Patch";
const END_PATCH = "*** End Patch";
const END_OF_FILE = "*** End of File";
const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File:(.*)$/is;
const MOVE_HEADER = /^\*\*\* Move to:(.*)$/is;
const NO_FINAL_NEWLINE = "\\ No newline at end of file";
/** What models put around a patch: a Markdown fence, or the start or end of a here-document. */
const WRAPPER = /^(?:```\w*|(?:apply_?patch\s*)?<<-?\s*\S+|[A-Z_]+|)$/;
const HEADERS = '"*** Add File: path", "*** Update File: path" or "*** Delete File: path"';

/** Throws an error that names the line at fault, unless the whole patch is well formed. */
export function parseEnvelope(input: string): Section[] {
  const lines = input.split(/\r?\n/).map((text, index) => ({ text, number: index + 1 }));
  const isPatchText = ({ text }: Line) => !WRAPPER.test(text.trim());
  const [first, ...body] = lines.slice(lines.findIndex(isPatchText), lines.findLastIndex(isPatchText) + 1);
  if (first?.text.trim() !== BEGIN_PATCH) {
    throw new Error(`the patch must start with "${BEGIN_PATCH}", followed by ${HEADERS}`);
  }
  if (body.pop()?.text.trim() !== END_PATCH) {
    throw new Error(`the patch does not end with a line "${END_PATCH}", so it may be cut off. Nothing was changed`);
  }

  const groups: { header: Line; lines: Line[] }[] = [];
  for (const line of body) {
    if (FILE_HEADER.test(line.text)) groups.push({ header: line, lines: [] });
    else if (groups.length > 0) groups.at(-1)!.lines.push(line);
    else if (line.text.trim()) throw malformed(line, `it should be ${HEADERS}`);
  }
  if (groups.length === 0) throw new Error(`the patch names no file. Use ${HEADERS}`);
  return groups.map(({ header, lines }) => parseSection(header, withoutTrailingBlanks(lines)));
}

function parseSection(header: Line, lines: Line[]): Section {
  const [, verb = "", name = ""] = FILE_HEADER.exec(header.text)!;
  const path = parsePath(name, header);
  if (verb.toLowerCase() === "add") {
    const stray = lines.find(({ text }) => text !== "" && text !== END_OF_FILE && !text.startsWith("+"));
    if (stray) throw malformed(stray, `every line of the new file ${path} must start with "+"`);
    const added = lines.filter(({ text }) => text !== END_OF_FILE);
    return { kind: "add", path, content: added.map(({ text }) => `${text.slice(1)}\n`).join("") };
  }
  if (verb.toLowerCase() === "delete") {
    if (lines[0]) throw malformed(lines[0], `the deletion of ${path} takes no lines`);
    return { kind: "delete", path };
  }
  const target = MOVE_HEADER.exec(lines[0]?.text ?? "")?.[1];
  const moveTo = target === undefined ? undefined : parsePath(target, lines.shift()!);
  const hunks = parseHunks(lines, path);
  const changesLines = hunks.some((hunk) => hunk.lines.some(({ sign }) => sign !== " "));
  if (!changesLines && !moveTo) throw malformed(header, 'none of the lines below it starts with "+" or "-"');
  return { kind: "update", path, moveTo, hunks };
}

function parsePath(text: string, line: Line): string {
  if (/(?:^|[\\/])$/.test(text.trim())) throw malformed(line, "it needs the path of a file");
  return text.trim();
}

function parseHunks(lines: Line[], path: string): Hunk[] {
  const groups: Line[][] = [];
  const isAnchor = (line?: Line) => line?.text.startsWith("@@");
  for (const [index, line] of lines.entries()) {
    if (index === 0 || (isAnchor(line) && !isAnchor(lines[index - 1]))) groups.push([]);
    groups.at(-1)!.push(line);
  }
  return groups.map(withoutTrailingBlanks).filter((group) => !group.every(isAnchor)).map((group, index) => {
    const hunk: Hunk = { anchors: [], lines: [], endsFile: false };
    for (const line of group) {
      // Models often leave out the space before an empty line of context.
      const sign = line.text[0] ?? " ";
      if (isAnchor(line)) hunk.anchors.push(...anchorOf(line.text));
      else if (line.text.trimEnd() === END_OF_FILE) hunk.endsFile = true;
      else if (sign === " " || sign === "-" || sign === "+") hunk.lines.push({ sign, text: line.text.slice(1) });
      else if (line.text !== NO_FINAL_NEWLINE) {
        throw malformed(line, `in hunk ${index + 1} of ${path}, every line must start with a space, "-" or "+"`);
      }
    }
    return hunk;
  });
}

/** The line numbers of a unified diff's header are left out, since models do not count reliably. */
function anchorOf(line: string): string[] {
  const text = line.replace(/^@@(?: *-\d[\d,]* \+\d[\d,]* *@@)?/, "").replace(/@@\s*$/, "").trim();
  return text ? [text] : [];
}

function withoutTrailingBlanks(lines: Line[]): Line[] {
  return lines.slice(0, lines.findLastIndex(({ text }) => text !== "") + 1);
}

function malformed({ text, number }: Line, reason: string): Error {
  return new Error(
    `line ${number} of the patch is ${JSON.stringify(clip(text, 100))}, but ${reason}. Nothing was changed`,
  );
}

/** The lines that hunks expect in the file. */
export function oldLinesOf(...hunks: Hunk[]): string[] {
  return hunks.flatMap(({ lines }) => lines.filter(({ sign }) => sign !== "+").map(({ text }) => text));
}

/** The lines that hunks leave in the file. */
export function newLinesOf(...hunks: Hunk[]): string[] {
  return hunks.flatMap(({ lines }) => lines.filter(({ sign }) => sign !== "-").map(({ text }) => text));
}
