import { clip } from "../../base/text.ts";
import { AgentaoError } from "../../core/errors.ts";
import type { Tool } from "../../core/tool.ts";

const MAX_REASON_CHARS = 4_000;

/** Lets the model say that it failed, which a plain answer cannot: that would be exit 0. */
export const GIVE_UP: Tool = {
  name: "give_up",
  description:
    "End the run as failed because the task cannot be done. Giving up honestly is better than weakening a check or claiming success.",
  parameters: { type: "object", properties: { reason: { type: "string" } }, required: ["reason"] },
  readOnly: true,
  mainAgentOnly: true,
  // A model that gives up with the wrong arguments has still given up.
  parse: (args) => args,
  execute({ reason }) {
    const said = typeof reason === "string" && reason.trim()
      ? clip(reason.trim(), MAX_REASON_CHARS)
      : "it gave no reason";
    throw new AgentaoError({ type: "gave_up", message: `The model gave up: ${said}` });
  },
};
