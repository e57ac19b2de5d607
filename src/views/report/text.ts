import { oneLine, terminalSafe } from "../../base/text.ts";
import { formatCount, formatDuration } from "../format.ts";
import {
  describeEvent,
  recordedSubject,
  runOutcome,
  type Step,
  stepTokens,
  type Timeline,
  type TimelineCall,
} from "./timeline.ts";

const LINE_CHARS = 200;

/**
 * Renders a replay as plain text. Each recorded text is cut to one line, so that none can imitate a line of the report.
 */
export function textReport(timeline: Timeline): string {
  const { start, steps, items } = timeline;
  const tokens = steps.reduce((sum, step) => sum + stepTokens(step), 0);
  const facts = start && `${start.session_id}, ${start.model}, ${start.created_at}`;
  const totals = `${steps.length} steps, ${formatCount(tokens)} tokens, ${formatDuration(timeline.durationMs)}`;
  const lines = [
    ...facts ? [`Session ${oneLine(facts, LINE_CHARS)}`] : [],
    ...items.flatMap((item) => {
      if (item.type === "step") return stepLines(item);
      const note = describeEvent(item);
      return note ? [`* ${oneLine(note.body ? `${note.title}: ${note.body}` : note.title, LINE_CHARS)}`] : [];
    }),
    `Outcome: ${oneLine(runOutcome(timeline).name, 40)} (${totals})`,
  ];
  return terminalSafe(lines.join("\n"));
}

function stepLines(step: Step): string[] {
  const { agent, content } = step.reply;
  const facts = [agent, formatDuration(step.durationMs), `${formatCount(stepTokens(step))} tokens`].filter(Boolean);
  return [oneLine(`Step ${step.number} (${facts.join(", ")}) ${content}`, LINE_CHARS), ...step.calls.map(callLine)];
}

function callLine(call: TimelineCall): string {
  const decision = call.decision ? ` [${call.decision.outcome}: ${call.decision.reason}]` : "";
  const outcome = call.result?.outcome ?? "unknown";
  return `    ${outcome.padEnd(9)} ${oneLine(`${call.tool} ${recordedSubject(call)}${decision}`, 2 * LINE_CHARS)}`;
}
