import type { EventBody, RunEvent } from "../../core/events.ts";
import { hasRun } from "../../core/turn.ts";
import type { Agentao } from "../../host/agentao.ts";

/** Passes the events of setup and of the tries on to the lead agent, as those of one run. */
export class EventRelay {
  /** The calls that have run so far, without those of sub-agents. */
  toolCalls = 0;
  readonly #lead: Agentao;
  readonly #relayedWarnings = new Set<string>();

  constructor(lead: Agentao) {
    this.#lead = lead;
  }

  publish(event: EventBody | RunEvent, candidate?: number): void {
    // The run has one start and one end, which are the lead's.
    if (event.type === "session_started" || event.type === "session_ended") return;
    if (event.type === "warning") {
      // Every agent reads the same configuration, and so gives the same warnings about it.
      if (this.#lead.warnings.includes(event.message) || this.#relayedWarnings.has(event.message)) return;
      this.#relayedWarnings.add(event.message);
    }
    if (event.type === "tool_completed" && hasRun(event.outcome) && !("agent" in event && event.agent)) {
      this.toolCalls++;
    }
    this.#lead.publish(event, candidate);
  }
}
