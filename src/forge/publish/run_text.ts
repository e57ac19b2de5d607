// How a run reads on a forge.
import { oneLine } from "../../base/text.ts";
import type { Envelope } from "../../run/envelope.ts";
import { counted, formatCount, formatDuration } from "../../views/format.ts";
import { codeSpan, list } from "../../views/markdown.ts";
import { inertCode, inertLine, inertMarkdown } from "./inert.ts";

const MAX_TITLE_CHARS = 200;
const MAX_FACTS_CHARS = 12_000;

/** What a body keeps free for the facts, the marker and a line or two of ours. */
export const RESERVED_CHARS = MAX_FACTS_CHARS + 2000;

export function joinBlocks(...blocks: (string | false | undefined)[]): string {
  return blocks.filter(Boolean).join("\n\n");
}

/** The answer's first line as a title, and the rest. A line that is too long for a title stays in the rest too. */
export function splitAnswer({ final_text, output, changes }: Envelope): { title: string; rest: string } {
  const fallback = `Change ${counted(changes.length, "file")}`;
  if (output !== undefined) return { title: fallback, rest: jsonBlock(output) };
  const answer = (final_text ?? "").trim();
  const [first = "", ...others] = answer.split("\n");
  const words = first.trim().replace(/^#+\s+/, "").replace(/^\*\*([^*]+)\*\*$/, "$1");
  if (!words || /^(```|~~~)/.test(words)) return { title: fallback, rest: answer };
  return {
    title: inertLine(words, MAX_TITLE_CHARS),
    rest: words.length > MAX_TITLE_CHARS ? answer : others.join("\n"),
  };
}

/** The whole answer, or why there is none. */
export function answerText({ status, error, final_text, partial_text, output }: Envelope, maxChars: number): string {
  if (status === "ok" && !error) {
    return inertMarkdown(output === undefined ? final_text ?? "" : jsonBlock(output), maxChars);
  }
  return joinBlocks(
    `**The run failed${error ? ` (\`${error.type}\`)` : ""}.**`,
    error && inertCode(oneLine(error.message, 2000), "text"),
    partial_text && `The last thing that the model said:\n\n${inertMarkdown(partial_text, maxChars / 2)}`,
  );
}

function jsonBlock(value: unknown): string {
  return "```json\n" + JSON.stringify(value, null, 2) + "\n```";
}

/** The proof, the cost and what confined the run. These come from the folder too, so they are made inert as well. */
export function runFacts(result: Envelope, { hasChange = false } = {}): string {
  const { warnings, enforcement } = result;
  const lines = [hasChange && `**Proof:** ${describeProof(result)}`, `**Cost:** ${describeCost(result)}`];
  if (enforcement) {
    const { mode, kernel, network } = enforcement;
    lines.push(`**Confinement:** ${mode}, kernel sandbox: ${kernel}, network: ${network}`);
  }
  const facts = joinBlocks(
    lines.filter(Boolean).map((line) => `- ${line}`).join("\n"),
    list("Not enforced", enforcement?.gaps ?? [], codeSpan),
    list("Warnings", warnings, codeSpan),
  );
  return `---\n\n${inertMarkdown(facts, MAX_FACTS_CHARS)}`;
}

function describeProof({ proof, verification = [] }: Envelope): string {
  if (!proof) return "none. No checks are known to pass with this change.";
  const commands = verification.slice(0, 10).map(({ command }) => codeSpan(command)).join(", ");
  const before = proof.before ? ` Before the change, the checks ${proof.before}.` : "";
  return `a fresh checkout of ${proof.base ?? "the base"} with this change passes ${commands}.${before}`;
}

function describeCost({ model, fallback_model, usage, duration_ms }: Envelope): string {
  return [
    usage?.cost_usd !== undefined && `${Number(usage.cost_usd.toPrecision(3))} USD`,
    usage && `${usage.estimated ? "about " : ""}${formatCount(usage.total_tokens)} tokens`,
    formatDuration(duration_ms),
    model && codeSpan(fallback_model ?? model),
  ].filter(Boolean).join(", ");
}
