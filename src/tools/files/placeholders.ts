/** The placeholders that the model may see in place of what a file really holds, each with its meaning. */
const PLACEHOLDERS: [RegExp, string][] = [
  [/\[REDACTED[^\]\n]{0,80}\]/, "a secret that is hidden from you"],
  [/\ufffd/, "a byte that is not valid UTF-8"],
  [/\[\d+ more characters\]$/m, "the rest of a long line"],
];

/** Explains a placeholder in this text, if it has one. */
export function explainPlaceholder(text: string): string | undefined {
  for (const [pattern, meaning] of PLACEHOLDERS) {
    const found = pattern.exec(text);
    if (found) return `"${found[0]}" stands for ${meaning}`;
  }
  return undefined;
}
