import { join } from "node:path";
import type { JsonObject } from "../base/json.ts";
import { once } from "../base/once.ts";
import { firstAndMore } from "../base/text.ts";
import type { BudgetLimits } from "../core/budget.ts";
import * as z from "../libs/zod.ts";
import { removeTree } from "../os/file_writes.ts";
import { tryLstat, tryReadDir } from "../os/files.ts";
import { totalUsage } from "../run/candidates/spending.ts";
import { OutputCheck } from "../run/checks/output_check.ts";
import { type Envelope, envelopeOf } from "../run/envelope.ts";
import { recordFailure } from "../run/out/folder_run.ts";
import { RESULT_FILES } from "../run/out/layout.ts";
import { Recording } from "../run/out/recording.ts";
import { ResultFolder, type RunRecords } from "../run/out/result_folder.ts";
import { type Review, reviewSchema } from "../run/schemas/findings.ts";
import type { ResolvedSpec } from "../run/spec/types.ts";
import { type RunOptions, runResolvedSpec } from "../run/task_run.ts";
import { mergeReviews, misplacedFindings } from "./findings.ts";
import { toMarkdown } from "./formats.ts";
import type { LeftOut } from "./parts.ts";
import { type PreparedReview, prepareReview, type ReviewRequest } from "./prepare.ts";
import { partPrompt } from "./prompt.ts";

/** `isWhole` is false if some of the diff did not fit into the parts. */
export type ReviewEnding = { envelope: Envelope; review?: Review; isWhole: boolean };

const MAX_NAMED_FILES = 100;
const PART_FOLDER = /^part-\d+$/;

/** Reviews the checked-out commit. Each part of the diff is a run with a conversation of its own. It never rejects. */
export async function runReview(
  spec: ResolvedSpec,
  request: ReviewRequest,
  options: RunOptions,
): Promise<ReviewEnding> {
  const startedAt = performance.now();
  let folder: ResultFolder | undefined;
  let prepared: PreparedReview;
  try {
    folder = request.out === undefined ? undefined : prepareFolder(request.out, spec.cwd);
    prepared = await prepareReview(spec, request, options);
  } catch (error) {
    return { envelope: await recordFailure(error, request, spec.cwd), isWhole: false };
  }

  const { plan, range, files } = prepared;
  // The parts share it, since compiling the schema would be much of what each costs.
  const check = once(() =>
    new OutputCheck(z.toJSONSchema(reviewSchema) as JsonObject, (answer) => misplacedFindings(answer as Review, files))
  );
  const envelopes: Envelope[] = [];
  using recordings = new DisposableStack();
  let records: RunRecords = {};
  for (const index of plan.parts.keys()) {
    const budget = budgetLeft(spec.budget, envelopes, performance.now() - startedAt);
    const recording = folder && recordings.use(new Recording());
    const part = await reviewPart({ ...prepared, spec: { ...prepared.spec, budget } }, index, check(), recording);
    records = recording?.records ?? {};
    const isLast = part.error !== undefined || index === plan.parts.length - 1;
    // The last part's replay and session are those of the whole folder.
    const partFolder = folder && !isLast && ResultFolder.prepare(join(folder.path, `part-${index + 1}`), spec.cwd);
    envelopes.push(partFolder ? await partFolder.write(part, records) : part);
    if (isLast) break;
  }

  const combined = { ...combine(envelopes, prepared), duration_ms: Math.round(performance.now() - startedAt) };
  const envelope = await folder?.write(combined, { ...records, base: range.head }) ?? combined;
  return { envelope, review: envelope.output as Review | undefined, isWhole: plan.overflow.length === 0 };
}

function prepareFolder(out: string, workspace: string): ResultFolder {
  const folder = ResultFolder.prepare(out, workspace);
  for (const { name } of tryReadDir(folder.path)) {
    const path = join(folder.path, name);
    if (PART_FOLDER.test(name) && tryLstat(join(path, RESULT_FILES.result))) removeTree(path);
  }
  return folder;
}

async function reviewPart(
  prepared: PreparedReview,
  index: number,
  check: OutputCheck,
  recording?: Recording,
): Promise<Envelope> {
  const { range, files, plan: { parts } } = prepared;
  check.output = undefined;
  const spec = { ...prepared.spec, prompt: partPrompt(prepared.spec.prompt, { range, files, parts, index }) };
  const options = { ...prepared.options, extend: () => [check] };
  const envelope = await (recording ? recording.run(spec, options) : runResolvedSpec(spec, options));
  return envelope.error ? envelope : { ...envelope, output: check.output };
}

/** The budget is that of the whole review. */
function budgetLeft(budget: BudgetLimits, done: readonly Envelope[], elapsedMs: number): BudgetLimits {
  const left = (limit: number | undefined, spent = 0) => limit === undefined ? undefined : Math.max(0, limit - spent);
  const { usage, tool_calls } = totalsOf(done);
  return {
    timeMs: left(budget.timeMs, Math.round(elapsedMs)),
    tokens: left(budget.tokens, usage?.total_tokens),
    toolCalls: left(budget.toolCalls, tool_calls),
    costUsd: left(budget.costUsd, usage?.cost_usd),
  };
}

/** One result for all the parts. It has failed if the last part has. */
function combine(envelopes: readonly Envelope[], { spec, model, plan, files, warnings }: PreparedReview): Envelope {
  const last = envelopes.at(-1) ?? envelopeOf({ cwd: spec.cwd, model, duration_ms: 0 });
  const notReviewed = describeLeftOut([...plan.overflow, ...plan.skipped]);
  const combined = {
    ...last,
    ...totalsOf(envelopes),
    warnings: [...new Set([...warnings, ...envelopes.flatMap((part) => part.warnings)])],
    refusals: envelopes.flatMap((part) => part.refusals),
  };
  if (last.error) {
    const place = plan.parts.length > 1 ? `In part ${envelopes.length} of ${plan.parts.length}: ` : "";
    return { ...combined, error: { ...last.error, message: place + last.error.message } };
  }
  const note = files.length === 0 ? "No commit differs from the base, so there is nothing to review." : notReviewed;
  const review = mergeReviews([...envelopes.map(({ output }) => output as Review), { summary: note, findings: [] }]);
  return { ...combined, final_text: toMarkdown(review), output: review };
}

function totalsOf(envelopes: readonly Envelope[]): Pick<Envelope, "usage" | "tool_calls"> {
  return {
    usage: totalUsage(envelopes.map(({ usage }) => usage)),
    tool_calls: envelopes.reduce((sum, { tool_calls = 0 }) => sum + tool_calls, 0),
  };
}

function describeLeftOut(files: readonly LeftOut[]): string {
  const named = firstAndMore(files, MAX_NAMED_FILES, ({ path, reason }) => `\`${path}\` (${reason})`);
  return files.length > 0 ? `Not reviewed: ${named.join(", ")}.` : "";
}
