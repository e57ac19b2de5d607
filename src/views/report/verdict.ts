// The top of the report: how the run ended, what that is worth, and what confined it.
import { oneLine } from "../../base/text.ts";
import type { Failure } from "../../core/errors.ts";
import type { Enforcement } from "../../core/ports/permissions.ts";
import type { ChainCheck } from "../../records/replay/verify.ts";
import { formatDuration } from "../format.ts";
import { answerView } from "./answer.ts";
import { type Content, type Markup, markup } from "./markup.ts";
import { row, textBlock } from "./steps.ts";
import { runOutcome, type Timeline } from "./timeline.ts";

/** What the report shows of a run's result. A replay alone has none of it. */
export type ReportedResult = {
  final_text: string | null;
  error?: Failure;
  verification?: readonly { command: string; exit_code: number | null; duration_ms: number }[];
  proof?: { base?: string; patch_sha256: string; before?: "failed" | "passed" };
  enforcement?: Enforcement;
  warnings: readonly string[];
  audit_head?: string;
};

export function verdictView(timeline: Timeline, chain?: ChainCheck, result?: ReportedResult): Markup {
  const { name, text } = result
    ? { name: result.error?.type ?? "ok", text: result.error?.message ?? result.final_text }
    : runOutcome(timeline);
  const [tone, heading] = name === "ok"
    ? ["good", result?.proof ? "Succeeded, with proof" : "Succeeded"]
    : name === "unfinished"
    ? ["warn", "Unfinished"]
    : ["bad", `Failed: ${oneLine(name, 40)}`];
  const altered = chain?.chained && !chain.ok;
  return markup`<section class="card outcome ${altered ? "bad" : tone}">
    <b>${altered ? `This record fails its check. It reads: ${heading}` : heading}</b>
    ${text ? (name === "ok" ? answerView(text) : textBlock(text, "prose")) : ""}
  </section>
  ${result && markup`<section class="grounds">${proofView(result)}${confinementView(result)}</section>`}
  ${result && warningsView(result)}`;
}

function proofView({ proof, verification = [] }: ReportedResult): Markup {
  const claim = proof
    ? "A fresh checkout of the base, with the patch and setup, passes these commands."
    : verification.length > 0
    ? "There is no proof. The checks last ended like this."
    : "There is no proof, since no check ran.";
  const checks = verification.map(({ command, exit_code, duration_ms }) =>
    row(
      exit_code === 0 ? "passed" : exit_code === null ? "stopped" : `exit ${exit_code}`,
      `${oneLine(command, 300)} (${formatDuration(duration_ms)})`,
    )
  );
  return markup`<div class="card">
    <b class="${proof ? "good" : "warn"}">Proof</b><p>${claim}</p>
    <dl>
      ${checks}${proof?.before && row("before", `the checks ${proof.before}`)}
      ${proof?.base && row("base", proof.base)}${proof && row("patch SHA-256", proof.patch_sha256)}
    </dl>
  </div>`;
}

function confinementView({ enforcement }: ReportedResult): Content {
  if (!enforcement) return undefined;
  const { mode, kernel, network, gaps } = enforcement;
  return markup`<div class="card">
    <b class="${kernel === "none" ? "warn" : "good"}">Confinement</b>
    <dl>
      ${row("mode", mode)}${row("kernel sandbox", kernel)}${row("network", network)}
      ${gaps.map((gap) => row("not enforced", gap))}
    </dl>
  </div>`;
}

function warningsView({ warnings }: ReportedResult): Content {
  return warnings.length > 0 &&
    markup`<h2>Warnings</h2><ul class="card">${warnings.map((text) => markup`<li>${oneLine(text, 1000)}</li>`)}</ul>`;
}
