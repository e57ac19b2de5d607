/** The four jobs. Each has a spec of its name. */
export type JobName = "fix" | "mention" | "repair" | "review";

/** Files by their path from the top of the checkout. */
export type Files = Record<string, string>;

export const LABEL = "agentao";
export const MENTION = "@agentao";

/** Indents every line but the first, for a block that goes into a template at that depth. */
export function indented(text: string, spaces: number): string {
  return text.replace(/\n(?=.)/g, `\n${" ".repeat(spaces)}`);
}
