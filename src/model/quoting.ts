/**
 * Blanks out Markdown code and block quotes, and keeps every position. A tag or a tool call in those is an example, not
 * something that the model means.
 */
export function withoutQuotations(text: string): string {
  const blank = (quoted: string) => "·".repeat(quoted.length);
  let fence = "";
  return text.split("\n").map((line) => {
    const [, marker = "", rest = ""] = /^\s*(`{3,}|~{3,})([^]*)/.exec(line) ?? [];
    const fenced = fence !== "";
    if (!fenced && !rest.includes("`")) fence = marker;
    else if (fenced && marker.startsWith(fence) && !rest.trim()) fence = "";
    return fenced || fence || /^\s*>/.test(line)
      ? blank(line)
      : line.replace(/`+[^`]*(`+|$)/g, (span, end) => end ? blank(span) : span);
  }).join("\n");
}
