// A run in an overlay is a child process of our own program, because file tools and the checks run in the process itself,
// and a process with threads cannot change its mounts. The two exchange lines of JSON over the child's stdin and stdout.
import type { Failure } from "../../../core/errors.ts";
import type { RunEvent } from "../../../core/events.ts";
import type { Envelope } from "../../envelope.ts";
import type { ResolvedSpec } from "../../spec/types.ts";
import type { TaskOptions } from "../../task_run.ts";

/** A root of the workspace, and the folder that holds what the run has changed in it. */
export type UpperLayer = { root: string; upper: string };

/** The parent's first line for each run. */
export type ChildRequest = {
  spec: ResolvedSpec;
  options: Omit<TaskOptions, "checkpoint" | "signal" | "onEvent" | "llmClient">;
  checkpointFolder?: string;
  /** The folder of a `SharedSetup`. With it, the child runs only the setup. */
  setUpInto?: string;
  layers: UpperLayer[];
  /** The parent's own working directory, from which relative paths start. */
  processDirectory: string;
};

/**
 * With `asks`, the child does nothing more until it has a `Verdict`. The `envelope` ends a run, and `canGoOn` then says
 * that the child may be given another.
 */
export type ChildMessage = { event?: RunEvent; asks?: true; envelope?: Envelope; canGoOn?: boolean };

/** Whether the run has to stop, and why. */
export type Verdict = { stop?: Failure };
