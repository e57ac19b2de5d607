// The flags that `run` and `-p` share.
import { resolve } from "node:path";
import { withoutUnset } from "../base/json.ts";
import { INTERACTION_POLICIES, PERMISSION_MODES } from "../core/ports/permissions.ts";
import { tryLstat } from "../os/files.ts";
import { RESULT_FILES } from "../run/out/layout.ts";
import { OUTPUT_FORMATS } from "../run/spec/fields.ts";
import type { SpecOverrides } from "../run/spec/types.ts";
import { UsageError } from "../views/arguments.ts";
import { CANDIDATE_FLAGS, candidateOverrides } from "./candidate_flags.ts";
import { AUTO_FLAG, CWD_FLAG, type FlagValues, TRUST_FLAG } from "./command.ts";
import type { Task } from "./run_task.ts";

export const TASK_FLAGS = {
  spec: { value: "FILE", help: "The task, as YAML or JSON" },
  param: { value: "NAME=VALUE", repeatable: true, help: "A value for one of the spec's parameters" },
  ...AUTO_FLAG,
  verify: { value: "COMMAND", repeatable: true, help: "A command that must pass, in place of the spec's" },
  protect: { value: "GLOB", repeatable: true, help: "Files that must not change, beside the spec's" },
  ...CANDIDATE_FLAGS,
  patch: { value: "FILE", help: "Write the changes to this file, as a diff" },
  out: { value: "DIR", help: "Write the result, the patch, a report, the replay and the session into this folder" },
  format: { value: "FORMAT", choices: OUTPUT_FORMATS, help: "What goes to stdout" },
  quiet: { short: "q", help: "Show no progress on stderr" },
  ...CWD_FLAG,
  model: { value: "NAME", help: "The model" },
  "base-url": { value: "URL", help: "The model's endpoint" },
  "permission-mode": { value: "MODE", choices: PERMISSION_MODES, help: "What the agent may do" },
  "interaction-policy": { value: "POLICY", choices: INTERACTION_POLICIES, help: "What a refused call does" },
  "max-iterations": { value: "N", help: "The most requests to the model" },
  skill: { value: "NAME", repeatable: true, help: "A skill to activate, in place of the spec's list" },
  resume: { value: "ID|DIR", help: 'Continue a session: its id, "latest", or a folder that --out wrote' },
  replay: { negatable: true, help: "Record the run in .agentao/replays" },
  "replay-root": { value: "DIR", help: "Record the run in DIR/.agentao/replays, outside the workspace" },
  playback: { value: "FILE", help: "Take the model's replies from a replay, and really run the tools" },
  ...TRUST_FLAG,
  isolated: { help: "Load no user or project configuration but deny rules, and keep no state" },
  "log-file": { value: "FILE", help: "Append every event to this file" },
} as const;

type TaskFlags = FlagValues<typeof TASK_FLAGS>;

/** What the flags say beside the spec. */
export function taskSettings(flags: TaskFlags, processDirectory: string): Omit<Task, "input"> {
  const path = (name: string | undefined) => name && resolve(processDirectory, name);
  if (flags.out === "") throw new UsageError("--out needs a value (DIR)");
  if (flags["replay-root"] === "") throw new UsageError("--replay-root needs a value (DIR)");
  return {
    folders: {
      out: path(flags.out),
      resume: namesFolder(flags.resume, processDirectory) ? path(flags.resume) : undefined,
    },
    format: flags.format,
    quiet: flags.quiet,
    options: {
      trustProject: flags["trust-project"],
      isolated: flags.isolated,
      playback: path(flags.playback),
      logFile: path(flags["log-file"]),
      replayRoot: path(flags["replay-root"]),
    },
  };
}

/** A session's id has no slash. A checkout must not take "latest" over with a folder of that name. */
function namesFolder(resume: string | undefined, processDirectory: string): boolean {
  if (!resume || resume === "latest") return false;
  return /[\\/]/.test(resume) || tryLstat(resolve(processDirectory, resume, RESULT_FILES.result)) !== undefined;
}

/** What the flags change in the spec. */
export function specOverrides(flags: TaskFlags & { prompt?: string }, processDirectory: string): SpecOverrides {
  const iterations = flags["max-iterations"];
  if (iterations !== undefined && !/^[-+]?\d+$/.test(iterations)) {
    throw new UsageError(`--max-iterations must be a whole number, not "${iterations}"`);
  }
  if (flags.patch === "") throw new UsageError("--patch needs a value (FILE)");
  const output = withoutUnset({ format: flags.format, patch: flags.patch && resolve(processDirectory, flags.patch) });
  return withoutUnset({
    prompt: flags.prompt,
    auto: flags.auto,
    cwd: flags.cwd,
    model: flags.model,
    base_url: flags["base-url"],
    permission_mode: flags["permission-mode"],
    interaction_policy: flags["interaction-policy"],
    max_iterations: iterations === undefined ? undefined : Number(iterations),
    skills: flags.skill,
    resume: flags.resume,
    replay: flags.replay ?? (flags["replay-root"] === undefined ? undefined : true),
    verify: (flags.verify || flags.protect) && withoutUnset({ commands: flags.verify, protect: flags.protect }),
    candidates: candidateOverrides(flags),
    output: Object.keys(output).length > 0 ? output : undefined,
  });
}
