import { invalidInput } from "../../core/errors.ts";
import type { SpecInput } from "../../run/spec/load.ts";
import { UsageError } from "../../views/arguments.ts";
import { defineCommand, type FlagValues } from "../command.ts";
import { parseParameters, pipedInput, readSpecFile, stdinHoldsData } from "../input.ts";
import { runTask } from "../run_task.ts";
import { specOverrides, TASK_FLAGS, taskSettings } from "../task_flags.ts";

const FLAGS = { prompt: { value: "TEXT", help: "The task itself" }, ...TASK_FLAGS } as const;

export default defineCommand({
  summary: "Run one task, unattended",
  details:
    `SPEC is a YAML or JSON file, which may also come on stdin. A flag replaces the spec's field of the same name.

Exit codes: 0 done, 1 failed, 2 bad spec or usage, 3 permission or a person needed,
4 out of iterations or budget, 5 verification or output check failed, 130 interrupted.

Examples: agentao run --auto --prompt "Fix the tests" --verify "npm test" --patch fix.patch
          agentao run task.yaml --param package=api --format json`,
  positionals: ["[SPEC]"],
  flags: FLAGS,
  run({ flags, positionals: [specFile], ...process }) {
    if (specFile !== undefined && flags.spec !== undefined) {
      throw new UsageError(`unexpected argument "${specFile}": --spec already names the spec`);
    }
    const { processDirectory } = process;
    const overrides = specOverrides(flags, processDirectory);
    return runTask({
      ...taskSettings(flags, processDirectory),
      input: async (stop) => ({
        overrides,
        parameters: parseParameters(flags.param),
        source: await readSpecSource({ ...flags, spec: specFile ?? flags.spec }, processDirectory, stop),
      }),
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
