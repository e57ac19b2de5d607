import type { RunEvent } from "../../core/events.ts";
import { formatCount, formatDuration } from "../format.ts";

/** How a report describes an event that lies between two steps. */
export type Note = { title: string; body?: string; problem?: boolean };

/** Describes an event, or gives undefined for one that a report leaves out. */
export function describeEvent(event: RunEvent): Note | undefined {
  switch (event.type) {
    case "turn_started":
      return { title: "Prompt", body: event.content };
    case "turn_completed":
      if (event.status === "ok") return undefined;
      return { title: `Ended with ${event.error?.type ?? event.status}`, body: event.error?.message, problem: true };
    case "note_added":
      return { title: "Note to the model", body: event.content };
    case "llm_call_retrying":
      return { title: `Request repeated after ${formatDuration(event.delay_ms)}`, body: event.reason, problem: true };
    case "llm_call_failed":
      return { title: "Request failed", body: event.message, problem: true };
    case "command_completed": {
      const ending = event.exit_code === null ? "was stopped" : `exit ${event.exit_code}`;
      const title = `${event.stage}: ${event.command} (${ending}, ${formatDuration(event.duration_ms)})`;
      return { title, body: event.output, problem: event.exit_code !== 0 };
    }
    case "ask_user_answered":
      return { title: `Asked: ${event.question}`, body: event.answer };
    case "subagent_started":
      return { title: `Sub-agent ${event.name} started${event.background ? " in the background" : ""}` };
    case "subagent_completed": {
      const problem = event.state !== "completed";
      return { title: `Sub-agent ${event.name} ${event.state}`, body: event.error?.message, problem };
    }
    case "context_compressed": {
      const sizes = `${formatCount(event.pre_est_tokens)} to ${formatCount(event.post_est_tokens)} tokens`;
      return { title: `Context compacted from ${sizes} (${event.method}, ${event.reason})` };
    }
    case "skill_activated":
      return { title: `Skill ${event.skill} activated` };
    case "skill_deactivated":
      return { title: `Skill ${event.skill} deactivated` };
    case "model_changed":
      return { title: `Model changed from ${event.old_model} to ${event.new_model}` };
    case "permission_mode_changed":
      return { title: `Mode changed from ${event.previous} to ${event.current}` };
    case "plugin_hook_fired":
      return { title: `Hook ${event.hook_name} of ${event.plugin}: ${event.outcome}`, body: event.detail };
    case "warning":
      return { title: "Warning", body: event.message, problem: true };
    default:
      return undefined;
  }
}
