import { findingsAtLeast, type Severity } from "../../review/findings.ts";
import { REVIEW_FORMATS } from "../../review/formats.ts";
import { type ReviewEnding, runReview } from "../../review/review.ts";
import { type Review, SEVERITIES } from "../../run/schemas/findings.ts";
import { UsageError } from "../../views/arguments.ts";
import { counted } from "../../views/format.ts";
import { logSafe } from "../../views/log_safe.ts";
import { defineCommand } from "../command.ts";
import { parseParameters, readSpecFile } from "../input.ts";
import { printText, runTask } from "../run_task.ts";
import { specOverrides, TASK_FLAGS, taskSettings } from "../task_flags.ts";

const { param, out, quiet, cwd, model } = TASK_FLAGS;
const FORMATS = ["text", "json", "jsonl", "sarif", "gitlab-quality", "github"] as const;
const DEFAULT_MAX_PARTS = 10;
const EXIT_CHECK_FAILED = 5;

export default defineCommand({
  summary: "Review the commits of a branch",
  details:
    `The model gets the diff from where HEAD left REF, may run any command, and can change nothing. It takes the project's
instructions from REF, and no setting, skill or hook from the checkout.

Example: agentao review --base origin/main --fail-on error`,
  flags: {
    base: { value: "REF", help: "The branch or commit that the change is to be merged into" },
    prompt: { value: "TEXT", help: "What to look for" },
    "fail-on": { value: "SEVERITY", choices: SEVERITIES, help: "Exit 5 on a finding that is at least this serious" },
    format: { value: "FORMAT", choices: FORMATS, help: "What goes to stdout" },
    out,
    ignore: { value: "GLOB", repeatable: true, help: "Files to leave out" },
    "max-parts": {
      value: "N",
      help: `The most parts that a large diff is reviewed in (default: ${DEFAULT_MAX_PARTS})`,
    },
    spec: { value: "FILE", help: "A spec with the prompt, the model, a budget or rules" },
    param,
    quiet,
    cwd,
    model,
    "base-url": TASK_FLAGS["base-url"],
    "max-iterations": { value: "N", help: "The most requests to the model for one part" },
    "log-file": TASK_FLAGS["log-file"],
  },
  async run({ flags: { base, format, ...flags }, positionals: _none, ...process }) {
    const { processDirectory, stdout, stderr } = process;
    if (!base) throw new UsageError("--base is required, such as --base origin/main");
    const maxParts = Number(flags["max-parts"] ?? DEFAULT_MAX_PARTS);
    if (!Number.isInteger(maxParts) || maxParts < 1) {
      throw new UsageError(`--max-parts must be a whole number from 1 up, not "${flags["max-parts"]}"`);
    }
    const isOfRun = format === undefined || format === "text" || format === "json" || format === "jsonl";
    const taskFlags = { ...flags, format: isOfRun ? format : "text" as const };
    const settings = taskSettings(taskFlags, processDirectory);
    const prompt = flags.prompt ?? (flags.spec === undefined ? "Review this change." : undefined);
    const overrides = specOverrides(
      { ...taskFlags, prompt, auto: true, "permission-mode": "read-only" },
      processDirectory,
    );
    const request = { base, maxParts, ignore: flags.ignore ?? [], out: settings.folders.out };

    let ending: ReviewEnding | undefined;
    const exitCode = await runTask({
      ...settings,
      command: "review",
      input: async () => ({
        overrides,
        parameters: parseParameters(flags.param),
        source: flags.spec === undefined ? { value: {} } : await readSpecFile(flags.spec, processDirectory),
      }),
      run: async (spec, options) => (ending = await runReview(spec, request, options)).envelope,
      printAnswer: ({ final_text, output }) => {
        if (isOfRun) return printText(final_text ?? "", process);
        const review = output as Review;
        // These formats have no place for the summary, which also names what was left out.
        stderr.line(logSafe(review.summary));
        stdout.line(REVIEW_FORMATS[format](review));
      },
    }, process);

    const reason = exitCode === 0 && ending && flags["fail-on"] && reasonToFail(ending, flags["fail-on"]);
    if (reason) stderr.line(`agentao review: ${reason}`);
    return reason ? EXIT_CHECK_FAILED : exitCode;
  },
});

/** A gate must not pass a change that it has only seen a part of. */
function reasonToFail({ review, isWhole }: ReviewEnding, severity: Severity): string | undefined {
  const { length } = review ? findingsAtLeast(severity, review) : [];
  if (length > 0) return `${counted(length, "finding")} of severity ${severity} or above`;
  return isWhole ? undefined : "Some of the diff was not reviewed. Raise --max-parts, or leave files out with --ignore";
}
