import type { Json } from "../../base/json.ts";
import { headAndTail, oneLine } from "../../base/text.ts";
import type { RunEvent } from "../../core/events.ts";
import { formatCount, formatDuration } from "../format.ts";
import { type Content, type Markup, markup } from "./markup.ts";
import { changeCounts, type RenderedDiff } from "./patch.ts";
import { describeEvent, recordedSubject, type Step, type TimelineCall } from "./timeline.ts";

const TEXT_CHARS = 12_000;
const ARGUMENT_CHARS = 2000;
/** A longer note is folded. */
const OPEN_NOTE_CHARS = 600;

export function textBlock(text: string, kind: "prose" | "code" = "code"): Markup {
  return markup`<pre class="${kind}">${headAndTail(text.trimEnd(), TEXT_CHARS)}</pre>`;
}

export function stepView(step: Step, diffs: ReadonlyMap<TimelineCall, RenderedDiff>): Markup {
  const { reply, calls, thought } = step;
  const problem = calls.some(({ result }) => result?.outcome !== "ok");
  const cached = reply.cached_tokens > 0 && ` (${formatCount(reply.cached_tokens)} cached)`;
  return markup`<li id="step-${step.number}" class="step${problem && " problem"}${reply.agent && " child"}">
    <header>
      <a href="#step-${step.number}">Step ${step.number}</a>${originTags(reply)}
      ${reply.purpose === "summary" && markup`<span class="tag">summary</span>`}
      <span class="facts">
        ${formatCount(reply.prompt_tokens)} in${cached} · ${formatCount(reply.completion_tokens)} out${" · "}
        ${formatDuration(step.durationMs)}
      </span>
    </header>
    ${thought && markup`<details class="thought"><summary>Reasoning</summary>${textBlock(thought, "prose")}</details>`}
    ${reply.content.trim() && textBlock(reply.content, "prose")}
    ${calls.map((call) => callView(call, diffs.get(call)))}
  </li>`;
}

export function noteView(event: RunEvent): Content {
  const note = describeEvent(event);
  if (!note) return undefined;
  const title = markup`<b>${oneLine(note.title, 300)}</b>${originTags(event)}`;
  const kind = event.type === "command_completed" ? "code" : "prose";
  const content = note.body?.trim()
    ? markup`<details${note.body.length < OPEN_NOTE_CHARS && " open"}>
        <summary>${title}</summary>${textBlock(note.body, kind)}
      </details>`
    : title;
  return markup`<li class="note${note.problem && " problem"}${event.agent && " child"}">${content}</li>`;
}

function originTags({ agent, candidate }: RunEvent): Content {
  const tags = [candidate && `try ${candidate}`, agent && oneLine(agent, 60)];
  return tags.filter(Boolean).map((tag) => markup`<span class="tag">${tag}</span>`);
}

function callView(call: TimelineCall, diff: RenderedDiff | undefined): Markup {
  const { result } = call;
  const outcome = result?.outcome ?? "unknown";
  const output = result ? result.content : call.liveOutput;
  const args = Object.entries(call.args).map(([name, value]) => row(name, argumentText(value)));
  return markup`<details class="call">
    <summary>
      <span class="pill ${outcome}">${outcome}</span><b>${oneLine(call.tool, 80)}</b><code>${
    recordedSubject(call)
  }</code>
      ${diff && changeCounts(diff)}<span class="facts">${result && formatDuration(result.duration_ms)}</span>
    </summary>
    <dl class="decision">${decisionRows(call)}</dl>
    ${
    diff
      ? markup`${diff.view}<details><summary>Arguments</summary><dl>${args}</dl></details>`
      : markup`<dl>${args}</dl>`
  }
    ${!result && markup`<p>The record ends before this call does.</p>`}
    ${output && textBlock(output)}
  </details>`;
}

function decisionRows({ decision, approved }: TimelineCall): Content {
  return decision && [
    row("decision", `${decision.outcome} in ${decision.mode}: ${decision.reason}`),
    decision.matched_rule && row("rule", argumentText(decision.matched_rule)),
    approved !== undefined && row("approval", approved ? "granted" : "refused"),
  ];
}

function argumentText(value: Json | undefined): string {
  return headAndTail(typeof value === "string" ? value : JSON.stringify(value ?? null), ARGUMENT_CHARS);
}

export function row(name: string, value: Content): Markup {
  return markup`<dt>${oneLine(name, 40)}</dt><dd>${value}</dd>`;
}
