import { findPlaces } from "../../config/places.ts";
import { failureOf, invalidInput } from "../../core/errors.ts";
import { unlessFailing } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import { type Envelope, envelopeOf } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { type RunOptions, runResolvedSpec } from "../task_run.ts";
import type { EarlierRun } from "./earlier_run.ts";
import { Recording } from "./recording.ts";
import { ResultFolder } from "./result_folder.ts";

/** The absolute paths of the folder to write, and of the one to continue from. */
export type Folders = { out?: string; resume?: string };

/** Runs a spec that leaves a result folder, continues from one, or both. */
export async function runWithFolders(spec: ResolvedSpec, folders: Folders, options: RunOptions): Promise<Envelope> {
  let folder: ResultFolder | undefined;
  let earlier: EarlierRun | undefined;
  let resume = spec.resume;
  try {
    folder = prepareOut(folders, spec.cwd);
    if (folders.resume !== undefined) {
      if (options.isolated) throw invalidInput("--resume cannot be used with --isolated, which keeps no sessions");
      earlier = new (await import("./earlier_run.ts")).EarlierRun(folders.resume);
      resume = await earlier.importSession(findPlaces(spec.cwd, options.environment ?? {}, () => {}));
    }
  } catch (error) {
    return await recordFailure(error, folders, spec.cwd);
  }

  const resumed = { ...spec, resume };
  const taskOptions = { ...options, extend: earlier?.extend };
  if (!folder) return await runResolvedSpec(resumed, taskOptions);

  using recording = new Recording();
  const output = { ...spec.output, patch: spec.output.patch ?? folder.pathOf("patch") };
  const envelope = await recording.run({ ...resumed, output }, taskOptions);
  // A run that failed before it took the earlier changes up must still hand them on.
  const handedOn = earlier && envelope.error && !earlier.isTakenUp &&
    { patchPath: earlier.patchPath, base: earlier.base };
  return await folder.write(envelope, { ...recording.records, ...handedOn });
}

/** The result of a run that could not begin. It goes into the folder too, unless the folder is what failed. */
export async function recordFailure(error: unknown, folders: Folders, cwd: string): Promise<Envelope> {
  const envelope = envelopeOf({ cwd, error: failureOf(error), duration_ms: 0 });
  return await unlessFailing(() => prepareOut(folders, cwd))?.write(envelope) ?? envelope;
}

function prepareOut({ out, resume }: Folders, workspace: string): ResultFolder | undefined {
  if (out === undefined) return undefined;
  if (resume !== undefined && resolveLinksOrKeep(resume) === resolveLinksOrKeep(out)) {
    throw invalidInput("--out and --resume name the same folder. Write to another, so that a failure loses no work");
  }
  return ResultFolder.prepare(out, workspace);
}
