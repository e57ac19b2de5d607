import { terminalSafe } from "../../base/text.ts";

/** HTML that is safe to put into a page. Untrusted text may only become this through `markup`. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

/** A template whose values are escaped, for text and for quoted attributes alike. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part.replace(/\n */g, "") + render(values[index])).join(""));
}

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content === undefined) return "";
  if (Array.isArray(content)) return content.map(render).join("");
  // Only colours are removed. Any other escape sequence is spelled out, so that it cannot hide text from a report.
  // deno-lint-ignore no-control-regex
  const uncoloured = String(content).replace(/\x1b\[[\d;]{0,40}m/g, "");
  // The page may be printed into a CI log, where `::` and `##` start commands to the runner.
  return terminalSafe(uncoloured).replace(/[&<>"']|:(?=:)|#(?=#)/g, (character) => `&#${character.charCodeAt(0)};`);
}
