import type { Spec, SpecVerification } from "../../mod.ts";
import type { JsonObject } from "../../src/base/json.ts";

/** Where a task is built. Both folders are empty at first, and commands can read both. */
export type Folders = { workspace: string; support: string };

export type TaskSpec = Omit<Spec, "verify"> & { verify: SpecVerification };

/** A tool call, as a script for `--playback` has it. */
export type ScriptedCall = { name: string; arguments: JsonObject };

/** One job for a model, whichever suite it belongs to. */
export type Task = {
  name: string;
  /** What the report shows beside the name: a small task's kind, or a bug's language. */
  kind: string;
  /** The limits that hold unless a flag gives others. `time` is a duration, as in a spec. */
  limits: { requests: number; time: string };
  /** Fills the workspace, and returns the spec to run in it. */
  build(folders: Folders): Promise<TaskSpec>;
  /** The tool calls that solve the built task. This may put the answer where a model could read it. */
  solve(folders: Folders): Promise<ScriptedCall[]>;
};
