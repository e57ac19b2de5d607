import type { ModelClient } from "../core/ports/model.ts";

/** For an agent that is only inspected, and so must work where no model is configured. */
export const NO_MODEL: ModelClient = {
  model: "none",
  complete: () => Promise.reject(new Error("This command asks no model")),
};
