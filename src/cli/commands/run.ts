import { resolve } from "node:path";
import { withoutUnset } from "../../base/json.ts";
import { invalidInput } from "../../core/errors.ts";
import { INTERACTION_POLICIES, PERMISSION_MODES } from "../../core/ports/permissions.ts";
import { OUTPUT_FORMATS } from "../../run/spec/fields.ts";
import type { SpecInput } from "../../run/spec/load.ts";
import type { Spec } from "../../run/spec/types.ts";
import { UsageError } from "../../views/arguments.ts";
import { CWD_FLAG, defineCommand, type FlagValues, TRUST_FLAG } from "../command.ts";
import { parseParameters, pipedInput, readSpecFile, stdinHoldsData } from "../input.ts";
import { runTask } from "../run_task.ts";

const FLAGS = {
  spec: { value: "FILE", help: "The task, as YAML or JSON; without this flag it may come on stdin" },
  prompt: { value: "TEXT", help: "The task itself" },
  param: { value: "NAME=VALUE", repeatable: true, help: "A value for one of the spec's parameters" },
  format: { value: "FORMAT", choices: OUTPUT_FORMATS, help: "What goes to stdout" },
  quiet: { short: "q", help: "Show no progress on stderr" },
  ...CWD_FLAG,
  model: { value: "NAME", help: "The model" },
  "base-url": { value: "URL", help: "The model's endpoint" },
  "permission-mode": { value: "MODE", choices: PERMISSION_MODES, help: "What the agent may do" },
  "interaction-policy": { value: "POLICY", choices: INTERACTION_POLICIES, help: "What a refused call does" },
  "max-iterations": { value: "N", help: "The most requests to the model" },
  skill: { value: "NAME", repeatable: true, help: "A skill to activate, in place of the spec's list" },
  resume: { value: "ID", help: 'Continue a session: its id, or "latest"' },
  replay: { negatable: true, help: "Record the run in .agentao/replays" },
  playback: { value: "FILE", help: "Take the model's replies from a replay, and really run the tools" },
  ...TRUST_FLAG,
  isolated: { help: "Load no user or project configuration but deny rules, and keep no state" },
  "log-file": { value: "FILE", help: "Append every event to this file" },
} as const;

export default defineCommand({
  summary: "Run one task, unattended",
  details: `A flag replaces the spec's field of the same name.

Exit codes: 0 done, 1 failed, 2 bad spec or usage, 3 permission or a person needed,
4 out of iterations or budget, 5 verification or output check failed, 130 interrupted.

Example: agentao run --spec task.yaml --param package=api --format json`,
  flags: FLAGS,
  run({ flags, ...process }) {
    const path = (name: string | undefined) => name && resolve(process.processDirectory, name);
    const overrides = specOverrides(flags);
    return runTask({
      input: async (stop) => ({
        overrides,
        parameters: parseParameters(flags.param),
        source: await readSpecSource(flags, process.processDirectory, stop),
      }),
      format: flags.format,
      quiet: flags.quiet,
      options: {
        trustProject: flags["trust-project"],
        isolated: flags.isolated,
        playback: path(flags.playback),
        logFile: path(flags["log-file"]),
      },
    }, process);
  },
});

async function readSpecSource(
  flags: FlagValues<typeof FLAGS>,
  processDirectory: string,
  stop: AbortController,
): Promise<SpecInput["source"]> {
  if (flags.spec === undefined || flags.spec === "/dev/stdin") {
    // Going on would leave out that spec's deny rules and checks.
    const refuseLateSpec = () =>
      stop.abort(invalidInput("A spec came on stdin after the run had begun. To wait for it, add --spec /dev/stdin"));
    const isExpected = flags.spec !== undefined || flags.prompt === undefined;
    const text = await pipedInput(isExpected ? undefined : 0, refuseLateSpec);
    return { text: text ?? "", name: "stdin", folder: processDirectory };
  }
  const source = await readSpecFile(flags.spec, processDirectory);
  if (await stdinHoldsData()) {
    throw invalidInput("There is input on stdin as well as --spec. Give the spec one way, or add < /dev/null");
  }
  return source;
}

function specOverrides(flags: FlagValues<typeof FLAGS>): Partial<Spec> {
  const iterations = flags["max-iterations"];
  if (iterations !== undefined && !/^[-+]?\d+$/.test(iterations)) {
    throw new UsageError(`--max-iterations must be a whole number, not "${iterations}"`);
  }
  return withoutUnset({
    prompt: flags.prompt,
    cwd: flags.cwd,
    model: flags.model,
    base_url: flags["base-url"],
    permission_mode: flags["permission-mode"],
    interaction_policy: flags["interaction-policy"],
    max_iterations: iterations === undefined ? undefined : Number(iterations),
    skills: flags.skill,
    resume: flags.resume,
    replay: flags.replay,
    output: flags.format && { format: flags.format },
  });
}
