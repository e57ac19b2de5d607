import { resolve } from "node:path";
import { withoutUnset } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { parseDurationMs } from "../../config/duration.ts";
import { invalidInput } from "../../core/errors.ts";
import { tryLstat } from "../../os/files.ts";
import { interruption } from "../../os/process/signals.ts";
import { type BatchObserver, BatchRunner } from "../../run/batch/batch.ts";
import type { Shard, SpecFile } from "../../run/batch/plan.ts";
import { batchExitCode, type BatchSummary, type TaskOutcome } from "../../run/batch/summary.ts";
import { UsageError } from "../../views/arguments.ts";
import { formatSeconds } from "../../views/format.ts";
import { logSafe } from "../../views/log_safe.ts";
import type { Output } from "../../views/output.ts";
import { needsRenewal, renew, takeHandover } from "../batch_renewal.ts";
import { CANDIDATE_FLAGS, candidateOverrides } from "../candidate_flags.ts";
import { AUTO_FLAG, CWD_FLAG, defineCommand, JSON_FLAG, TRUST_FLAG } from "../command.ts";
import { parseParameters, readSpecFile } from "../input.ts";
import { codeSpan, list } from "../../views/markdown.ts";
import { appendStepSummary } from "../step_summary.ts";

const DEFAULT_JOBS = 4;

const FLAGS = {
  out: { value: "DIR", help: "Where the results go (required)" },
  params: { value: "FILE", help: "Run each spec once for each row of this CSV or JSON Lines file" },
  param: { value: "NAME=VALUE", repeatable: true, help: "A value for every task whose row gives none" },
  jobs: { short: "j", value: "N", help: `How many tasks run at once (default: ${DEFAULT_JOBS})` },
  shard: { value: "I/N", help: "Run every Nth task, from the Ith on; I counts from 0" },
  "max-failures": { value: "N", help: "Start no more tasks once this many have failed" },
  "max-time": { value: "DURATION", help: "Interrupt the batch after this long, such as 45m" },
  "max-tokens": { value: "N", help: "Make no more requests once all tasks together have used this many" },
  "max-cost": { value: "USD", help: "The same in US dollars; a model of unknown price needs pricing in its spec" },
  ...AUTO_FLAG,
  ...CWD_FLAG,
  model: { value: "NAME", help: "The model, in place of each spec's" },
  ...CANDIDATE_FLAGS,
  ...TRUST_FLAG,
  isolated: { help: "Load no user or project configuration but deny rules; no task can be resumed" },
  quiet: { short: "q", help: "Show only failures and warnings on stderr" },
  ...JSON_FLAG,
} as const;

export default defineCommand({
  summary: "Run many tasks, each in a workspace of its own",
  details: `Each task leaves result.json and changes.patch in DIR/<task>/. The same command, run again,
skips what succeeded, resumes what was interrupted and retries what failed.

Exit codes: 0 all succeeded, 1 some did not, 2 bad spec, row or usage,
4 out of the total budget, 130 interrupted.

Example: agentao batch migrate.yaml --params packages.csv --out results`,
  positionals: ["SPEC..."],
  flags: FLAGS,
  async run({ flags, positionals, environment, pluginDirectories, processDirectory, stdout, stderr }) {
    if (!flags.out) throw new UsageError("--out DIR is missing");
    const { isolated, "trust-project": trustProject } = flags;
    const settings = {
      jobs: parseCount("jobs", flags.jobs) ?? DEFAULT_JOBS,
      shard: parseShard(flags.shard),
      limits: {
        failures: parseCount("max-failures", flags["max-failures"]),
        tokens: parseCount("max-tokens", flags["max-tokens"]),
        timeMs: parseFlag("max-time", flags["max-time"], "a duration such as 90s or 1h30m", parseDurationMs),
        costUsd: parseFlag("max-cost", flags["max-cost"], "an amount such as 2.50", positiveNumber(/^\d*\.?\d+$/)),
      },
    };
    const warn = (message: string) => stderr.line(logSafe(`agentao batch: warning: ${message}`));
    const handover = takeHandover(environment);
    const { specs, rows } = handover ?? await readInputs(positionals, flags.params, processDirectory);
    const out = resolve(processDirectory, flags.out);
    const batch = await BatchRunner.plan({
      ...settings,
      specs,
      rows,
      progress: handover?.progress,
      parameters: parseParameters(flags.param),
      overrides: withoutUnset({
        auto: flags.auto,
        cwd: flags.cwd,
        model: flags.model,
        candidates: candidateOverrides(flags),
      }),
      processDirectory,
      warn,
      options: { out, environment, pluginDirectories, isolated, trustProject },
    });

    using stop = interruption();
    const warned = new Set(handover?.warned);
    const shown = { ended: handover?.progress.outcomes.length ?? 0, warned };
    const summary = await batch.run(stop.signal, batchProgress(stderr, batch.tasks.length, shown, flags.quiet), {
      isDue: () => needsRenewal(settings.jobs),
      async handOver(progress) {
        await stderr.flush();
        return renew(out, { specs, rows, progress, warned: [...warned] });
      },
    });
    appendStepSummary(batchSummaryBlocks(summary), environment, warn);
    if (flags.json) stdout.json(summary);
    else stdout.line(describeTotals(summary));
    await stdout.flush();
    return batchExitCode(summary);
  },
});

async function readInputs(specNames: readonly string[], rowsName: string | undefined, processDirectory: string) {
  const specs: SpecFile[] = [];
  for (const name of specNames) specs.push(await readSpecFile(name, processDirectory));
  return { specs, rows: rowsName === undefined ? undefined : await readRows(rowsName, processDirectory) };
}

async function readRows(name: string, processDirectory: string) {
  if (!tryLstat(resolve(processDirectory, name))) throw invalidInput(`--params ${name} does not exist`);
  const { parseRows } = await import("../../run/batch/rows.ts");
  const { text } = await readSpecFile(name, processDirectory);
  return parseRows(text, name);
}

function parseShard(text: string | undefined): Shard | undefined {
  return parseFlag("shard", text, "I/N, with I from 0 to N-1, such as 0/4", (text) => {
    const [index, count] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
    return index! < count! ? { index: index!, count: count! } : undefined;
  });
}

function parseCount(flag: string, text: string | undefined): number | undefined {
  return parseFlag(flag, text, "a whole number above 0", positiveNumber(/^\d+$/));
}

function positiveNumber(form: RegExp): (text: string) => number | undefined {
  return (text) => (form.test(text) && Number(text)) || undefined;
}

function parseFlag<T>(flag: string, text: string | undefined, expected: string, parse: (text: string) => T) {
  if (text === undefined) return undefined;
  const value = parse(text);
  if (value === undefined) throw new UsageError(`--${flag} must be ${expected}, not "${text}"`);
  return value;
}

/** Each distinct warning is shown once, however many tasks give it, and only this many are shown. */
const MAX_WARNINGS = 50;

/** A plain line as each task starts and ends. With `quiet`, only failures and warnings. */
function batchProgress(
  stderr: Output,
  total: number,
  { ended, warned }: { ended: number; warned: Set<string> },
  quiet = false,
): BatchObserver {
  const line = (task: string, text: string) => stderr.line(logSafe(`[${ended}/${total}] ${task}: ${text}`));
  return {
    note: (task, text) => void (quiet || line(task, text)),
    ended(outcome, warnings) {
      if (outcome.status === "not_run") return;
      ended++;
      for (const warning of warnings) {
        if (warned.has(warning) || warned.size === MAX_WARNINGS) continue;
        warned.add(warning);
        line(outcome.name, `warning: ${oneLine(warning, 1_000)}`);
      }
      if (!quiet || outcome.status === "failed") line(outcome.name, describeOutcome(outcome));
    },
  };
}

/** Describes the task counts and the spending on one line, which holds no untrusted text. */
function describeTotals({ counts, tokens, cost_usd, duration_ms, stopped_by }: BatchSummary): string {
  const counted = Object.entries(counts).filter(([, count]) => count > 0);
  const tasks = counted.map(([status, count]) => `${count} ${status.replace("_", " ")}`).join(", ") || "No tasks";
  const cost = cost_usd === undefined ? "" : `, ${cost_usd} USD`;
  const stop = stopped_by ? `. ${stopped_by.message}; the same command continues the batch` : "";
  return `${tasks} (${tokens} tokens${cost}, ${formatSeconds(duration_ms)})${stop}`;
}

function batchSummaryBlocks(summary: BatchSummary): string[] {
  const having = (...statuses: string[]) => summary.tasks.filter(({ status }) => statuses.includes(status));
  const withError = ({ name, error }: TaskOutcome) => `${codeSpan(name)}: ${codeSpan(error?.message ?? "")}`;
  const withChanges = ({ name, changed_files }: TaskOutcome) => `${codeSpan(name)}: files changed: ${changed_files}`;
  return [
    `### Agentao batch: ${summary.status === "ok" ? "succeeded" : "failed"}`,
    describeTotals(summary),
    list("Failed", having("failed"), withError),
    list("Interrupted", having("interrupted"), withError),
    list("Succeeded", having("succeeded", "skipped"), withChanges),
  ];
}

function describeOutcome({ status, error, changed_files, duration_ms }: TaskOutcome): string {
  if (status === "skipped") return "skipped, as it has already succeeded";
  if (error) return `${status} (${error.type}): ${oneLine(error.message, 300)}`;
  return `succeeded in ${formatSeconds(duration_ms)}; files changed: ${changed_files}`;
}
