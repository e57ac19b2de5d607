// Deno 2.7.11 keeps two descriptors of every Worker that has ended, and each task has several Workers. Before a long
// batch runs out of descriptors, it lets its tasks finish and goes on in a fresh image of this process.
import { join } from "node:path";
import type { Environment } from "../base/json.ts";
import { OWNER_ONLY_FILE } from "../os/file_writes.ts";
import { tryReadText } from "../os/files.ts";
import { ownsProcess } from "../os/process/own_process.ts";
import { descriptorUse, replaceProcess } from "../os/process/replacement.ts";
import type { BatchProgress } from "../run/batch/batch.ts";
import type { PlanRequest } from "../run/batch/plan.ts";

const HANDOVER_VARIABLE = "AGENTAO_BATCH_HANDOVER";
const VERSION = 1;
/** Counting the descriptors takes longer with each that leaks, so a high limit is not used up either. */
const MAX_LEAKED = 4096, DESCRIPTORS_PER_JOB = 64;

/** It holds the specs and rows too, since they may have come from a pipe, or have been edited meanwhile. */
export type Handover = Pick<PlanRequest, "specs" | "rows"> & { progress: BatchProgress; warned: string[] };

export function needsRenewal(jobs: number): boolean {
  if (Deno.build.os !== "linux" || !ownsProcess()) return false;
  const { open, limit } = descriptorUse();
  return open > Math.min(limit / 2, MAX_LEAKED + jobs * DESCRIPTORS_PER_JOB);
}

/** No task can write to `out`, so none can forge the file. */
export function renew(out: string, handover: Handover): never {
  const path = join(out, `.handover-${crypto.randomUUID()}.json`);
  Deno.writeTextFileSync(path, JSON.stringify({ version: VERSION, ...handover }), {
    createNew: true,
    mode: OWNER_ONLY_FILE,
  });
  Deno.env.set(HANDOVER_VARIABLE, path);
  replaceProcess();
}

/** What the earlier image left. The file is removed, so a batch that a task starts finds nothing. */
export function takeHandover(environment: Environment): Handover | undefined {
  const path = environment[HANDOVER_VARIABLE];
  const text = path && tryReadText(path);
  if (!text) return undefined;
  const handover = JSON.parse(text);
  if (handover.version !== VERSION) throw new Error("The program was replaced during the batch. Run it again.");
  Deno.removeSync(path);
  return handover;
}
