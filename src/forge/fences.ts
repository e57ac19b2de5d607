/** A stretch of Markdown. Only a code block has `info`, the words after its opening fence. */
export type MarkdownPart = { text: string; info?: string };

/** Splits Markdown into prose and fenced code blocks. A block that is never closed runs to the end. */
export function splitAtFences(markdown: string): MarkdownPart[] {
  const parts: MarkdownPart[] = [];
  let lines: string[] = [];
  let open: { indent: number; fence: string; info: string } | undefined;

  function endPart() {
    parts.push({ text: lines.join("\n"), info: open?.info });
    lines = [];
  }

  for (const line of markdown.split("\n")) {
    const [, spaces = "", fence, rest = ""] = /^( *)(`{3,}(?=[^`]*$)|~{3,})(.*)$/s.exec(line) ?? [];
    if (!open && fence) {
      endPart();
      open = { indent: spaces.length, fence, info: rest.trim() };
    } else if (open && fence?.startsWith(open.fence) && !rest.trim() && spaces.length < open.indent + 4) {
      endPart();
      open = undefined;
    } else {
      lines.push(line.slice(Math.min(open?.indent ?? 0, line.search(/[^ ]|$/))));
    }
  }
  endPart();
  return parts;
}
