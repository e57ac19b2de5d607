import { createHash } from "node:crypto";
import { oneLine } from "../../base/text.ts";
import type { StructuredPatch } from "../../libs/diff.ts";
import type { ChainCheck } from "../../records/replay/verify.ts";
import { describeOutcome } from "../candidates.ts";
import { formatCount, formatDuration } from "../format.ts";
import { type Content, Markup, markup } from "./markup.ts";
import { changeCounts, patchView, renderDiff, type RenderedDiff } from "./patch.ts";
import { noteView, row, stepView } from "./steps.ts";
import { STYLE } from "./style.ts";
import type { Step, Timeline, TimelineCall } from "./timeline.ts";
import { type ReportedResult, verdictView } from "./verdict.ts";

const LINKS_PER_FILE = 8;

/** Renders a self-contained HTML page. Its Content Security Policy forbids scripts and external resources. */
export function htmlReport(
  timeline: Timeline,
  chain: ChainCheck | undefined,
  patch?: readonly StructuredPatch[],
  result?: ReportedResult,
): string {
  const { steps, items } = timeline;
  const title = oneLine(timeline.task, 160) || "Recorded run";
  const styleHash = createHash("sha256").update(STYLE).digest("base64");
  const policy = `default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'`;
  const diffs = new Map<TimelineCall, RenderedDiff>();
  for (const call of steps.flatMap((step) => step.calls)) {
    const diff = call.result && renderDiff(call.result);
    if (diff) diffs.set(call, diff);
  }

  return markup`<!DOCTYPE html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>${title} · Agentao</title>
      <style>${new Markup(STYLE)}</style>
    </head>
    <body><main>
      <div class="brand">Agentao run report</div>
      <h1>${title}</h1>
      ${verdictView(timeline, chain, result)}
      ${patch && patchView(patch)}
      ${triesView(timeline)}
      <h2>The run</h2>
      ${totalsView(timeline)}
      ${steps.length > 0 && chartsView(steps)}
      ${editedFilesView(steps, diffs)}
      ${chain && recordView(timeline, chain)}
      <h2>Timeline</h2>
      <input type="checkbox" id="problems"><label for="problems"> Show only failures, refusals and warnings</label>
      <ol class="timeline">${items.map((item) => item.type === "step" ? stepView(item, diffs) : noteView(item))}</ol>
    </main></body>
    </html>`.source;
}

function triesView({ items }: Timeline): Content {
  const winner = items.find((item) => item.type === "candidate_picked")?.candidate;
  const rows = items.filter((item) => item.type === "candidate_completed")
    .sort((a, b) => (a.candidate ?? 0) - (b.candidate ?? 0))
    .map((it) =>
      row(`try ${it.candidate}${it.candidate === winner ? ", kept" : ""}`, `${it.model}: ${describeOutcome(it)}`)
    );
  return rows.length > 0 && markup`<h2>Tries</h2><dl class="card">${rows}</dl>`;
}

function totalsView({ steps, durationMs }: Timeline): Markup {
  const sum = (of: (step: Step) => number) => formatCount(steps.reduce((total, step) => total + of(step), 0));
  const calls = (...outcomes: string[]) =>
    sum((step) => step.calls.filter(({ result }) => outcomes.includes(result?.outcome ?? "")).length);
  const totals = {
    "Duration": formatDuration(durationMs),
    "Steps": formatCount(steps.length),
    "Tool calls": sum((step) => step.calls.length),
    "Failed / denied": `${calls("error", "invalid")} / ${calls("denied")}`,
    "Tokens in": sum(({ reply }) => reply.prompt_tokens),
    "Tokens out": sum(({ reply }) => reply.completion_tokens),
  };
  const cards = Object.entries(totals).map(([name, value]) =>
    markup`<div><span class="facts">${name}</span><b>${value}</b></div>`
  );
  return markup`<section class="totals">${cards}</section>`;
}

function chartsView(steps: readonly Step[]): Markup {
  const time = chart("Time per step", steps, [
    { name: "model", of: ({ reply }) => reply.duration_ms },
    { name: "tools", of: ({ reply, durationMs }) => durationMs - reply.duration_ms },
  ], formatDuration);
  const tokens = chart("Tokens per step", steps, [
    { name: "in", of: ({ reply }) => reply.prompt_tokens },
    { name: "out", of: ({ reply }) => reply.completion_tokens },
  ], formatCount);
  return markup`<section class="charts">${time}${tokens}</section>`;
}

function editedFilesView(steps: readonly Step[], diffs: ReadonlyMap<TimelineCall, RenderedDiff>): Content {
  const files = new Map<string, { added: number; removed: number; steps: Set<number> }>();
  for (const { number, calls } of steps) {
    for (const { path, ...diff } of calls.flatMap((call) => diffs.get(call)?.files ?? [])) {
      const file = files.get(path) ?? { added: 0, removed: 0, steps: new Set<number>() };
      files.set(path, file);
      file.added += diff.added;
      file.removed += diff.removed;
      file.steps.add(number);
    }
  }
  const rows = [...files].map(([path, file]) => {
    const links = [...file.steps].slice(-LINKS_PER_FILE).map((number) =>
      markup` <a href="#step-${number}">${number}</a>`
    );
    return markup`<li>
      <code>${oneLine(path, 300)}</code>${changeCounts(file)}
      <span class="steps facts">in step${file.steps.size > LINKS_PER_FILE && " …"}${links}</span>
    </li>`;
  });
  return files.size > 0 && markup`<h2>Files edited by tools</h2><ul class="card files">${rows}</ul>`;
}

function recordView({ start }: Timeline, { ok, head, complete, hmac, problems }: ChainCheck): Markup {
  const hmacNote = { checked: ", HMACs checked", unchecked: ", HMACs not checked (no key)", none: "" }[hmac];
  const chain = ok
    ? `intact${hmacNote}${complete ? "" : ", but the file has no footer"}`
    : problems.map(({ line, message }) => `line ${line}: ${message}`).join("\n");
  return markup`<h2>Record</h2><dl class="card">
    ${start && [row("session", start.session_id), row("started", start.created_at), row("model", start.model)]}
    ${start && row("workspace", start.cwd)}
    ${row("hash chain", chain)}${head !== null && row("head", head)}
  </dl>`;
}

const MAX_BARS = 500;
const MIN_SLOTS = 24;

type Series = { name: string; of(step: Step): number };

/**
 * Draws a stacked bar for each step, which links to it. In a very long run, a bar shows the tallest of several steps.
 */
function chart(
  title: string,
  steps: readonly Step[],
  [lower, upper]: readonly [Series, Series],
  format: (value: number) => string,
): Markup {
  const total = (step: Step) => lower.of(step) + upper.of(step);
  const perBar = Math.ceil(steps.length / MAX_BARS);
  const shown = [...Map.groupBy(steps, (_, index) => Math.floor(index / perBar)).values()]
    .map((group) => group.reduce((tallest, step) => total(step) > total(tallest) ? step : tallest));
  const peak = Math.max(1, ...shown.map(total));
  const height = (value: number) => (100 * value / peak).toFixed(1);
  const width = shown.length > 150 ? 1 : 0.8;

  const bars = shown.map((step, x) =>
    markup`<a href="#step-${step.number}" tabindex="-1">
      <title>Step ${step.number}: ${lower.name} ${format(lower.of(step))}, ${upper.name} ${
      format(upper.of(step))
    }</title>
      <rect class="upper" x="${x}" width="${width}" y="${height(peak - total(step))}" height="${height(total(step))}"/>
      <rect x="${x}" width="${width}" y="${height(peak - lower.of(step))}" height="${height(lower.of(step))}"/>
    </a>`
  );
  return markup`<figure>
    <figcaption>
      <b>${title}</b><span class="key">${lower.name}</span><span class="key upper">${upper.name}</span>
      <span class="peak">peak ${format(peak)}</span>
    </figcaption>
    <svg viewBox="0 0 ${Math.max(MIN_SLOTS, shown.length)} 100" preserveAspectRatio="none" aria-label="${title}">
      ${bars}
    </svg>
  </figure>`;
}
