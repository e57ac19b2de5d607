import type { Environment } from "../../base/json.ts";
import { AgentaoError, failureOf, invalidInput, messageOf } from "../../core/errors.ts";
import type { Trigger } from "../event/trigger.ts";
import type { Forge } from "../forge.ts";
import type { Target } from "../target.ts";
import type { RunFolder } from "./run_folder.ts";

/** One use of `publish`. Everything but `run` comes from the operator or the CI. */
export type Publication = {
  run: RunFolder;
  forge: Forge;
  target: Target;
  trigger: Trigger;
  number?: number;
  branch?: string;
  base?: string;
  /** Tells this job's comment or review from another job's. */
  key: string;
  allowedPaths: readonly string[];
  isDryRun: boolean;
  directory: string;
  environment: Environment;
  signal: AbortSignal;
};

/** What was done, or in a dry run would be. `nothing` is for a run whose change is empty or already in the base. */
export type Outcome = {
  action: "created" | "updated" | "unchanged" | "nothing";
  number?: number;
  url?: string;
  branch?: string;
  commit?: string;
  title?: string;
  body?: string;
  /** The findings that got a comment on their line. */
  line_comments?: { path: string; line: number; body: string }[];
  warnings?: string[];
};

/** The number of the pull request that the flags or the CI's event name. */
export function pullRequestNumber({ number, trigger }: Publication): number {
  const found = number ?? (trigger.topic?.kind === "pull_request" ? trigger.topic.number : undefined);
  if (found === undefined) throw invalidInput("The CI's event names no pull request: pass --number");
  return found;
}

/** Takes the second step of two. If that fails, it undoes the first, so that nothing stays half posted. */
export async function orUndo<T>(step: () => Promise<T>, first: { what: string; undo(): Promise<void> }): Promise<T> {
  try {
    return await step();
  } catch (error) {
    await first.undo().catch((second) => {
      const message = `${messageOf(error)}. ${first.what} could not be taken back: ${messageOf(second)}`;
      throw new AgentaoError({ ...failureOf(error), message });
    });
    throw error;
  }
}
