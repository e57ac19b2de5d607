// GitHub's step summary. Untrusted text appears only as code, where markup, links and mentions have no effect.
import type { Environment } from "../base/json.ts";
import { messageOf } from "../core/errors.ts";
import type { Envelope } from "../run/envelope.ts";
import { describeOutcome } from "../views/candidates.ts";
import { formatSeconds } from "../views/format.ts";
import { describeCall, describeFailure } from "../views/labels.ts";
import { codeBlock, codeSpan, list } from "../views/markdown.ts";

type Warn = (message: string) => void;

/** Adds a run's result to the step's summary, if there is one. It never throws. */
export function writeStepSummary(envelope: Envelope, environment: Environment, warn: Warn): void {
  const { error, output, verification = [], changes, refusals, warnings, enforcement } = envelope;
  const answer = output === undefined ? envelope.final_text : JSON.stringify(output, null, 2);
  const blocks = [
    `### Agentao: ${error ? `failed (${codeSpan(error.type)})` : "succeeded"}`,
    describeRun(envelope),
    codeBlock(error ? describeFailure(error) : answer ?? ""),
    list("Tries", envelope.candidates ?? [], (it) => `${codeSpan(it.model)}: ${describeOutcome(it)}`),
    list("Verification", verification, (it) => `${codeSpan(it.command)}: exit code ${it.exit_code ?? "none"}`),
    list("Changes", changes, ({ kind, path }) => `${kind} ${codeSpan(path)}`),
    list(
      "Refused calls",
      refusals,
      ({ tool_name, args, reason }) => codeSpan(`${describeCall({ tool: tool_name, args })}: ${reason}`),
    ),
    list("Warnings", warnings, codeSpan),
    list("Not enforced", enforcement?.gaps ?? [], codeSpan),
  ];
  appendStepSummary(blocks, environment, warn);
}

/** Appends blocks of Markdown. A failure to write them is only a warning, and does not change the run's result. */
export function appendStepSummary(blocks: readonly string[], environment: Environment, warn: Warn): void {
  const path = environment.GITHUB_STEP_SUMMARY;
  if (!path) return;
  try {
    Deno.writeTextFileSync(path, `\n${blocks.filter(Boolean).join("\n\n")}\n`, { append: true });
  } catch (error) {
    warn(`The step summary could not be written: ${messageOf(error)}`);
  }
}

function describeRun({ model, duration_ms, tool_calls, usage, enforcement }: Envelope): string {
  return [
    model && codeSpan(model),
    formatSeconds(duration_ms),
    tool_calls !== undefined && `tool calls: ${tool_calls}`,
    usage && `tokens: ${usage.estimated ? "about " : ""}${usage.total_tokens}`,
    usage?.cost_usd !== undefined && `${usage.cost_usd} USD`,
    enforcement && `${enforcement.mode}, kernel sandbox: ${enforcement.kernel}, network: ${enforcement.network}`,
  ].filter(Boolean).join(" · ");
}
