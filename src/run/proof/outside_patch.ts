import { join } from "node:path";
import { isWithin, relativePath } from "../../base/paths.ts";
import { type Fault, listPaths } from "../checks/fault.ts";
import { isUsualScratch } from "./areas.ts";
import type { ProverOptions, TrialResult } from "./prover.ts";
import type { Trial } from "./trials.ts";

type Suspect = { folder: string; path: string };

/** The fault of checks that pass in the workspace and fail in this trial, with the files that are most likely why. */
export function outsidePatch(options: ProverOptions, trial: Trial, { failed, isSetupAtFault }: TrialResult): Fault {
  const paths = suspectsOf(options, trial).map(({ folder, path }) => nameOf(join(folder, path), options));
  const named = paths.length > 0 ? `: ${listPaths(paths)}` : "";
  const step = `${isSetupAtFault ? "the setup command " : ""}"${failed!.command}" ${failed!.ending}`;
  return {
    reason: "outside_patch",
    summary: `the checks pass only through something that the patch does not carry${named}`,
    detail: `As on a fresh checkout with the patch, ${step}:\n${failed!.output}\n` +
      "Only files that git tracks or would add are delivered. Undo your changes to others, and make the change in those.",
    advice: "If such files have to change, give the spec a setup that rebuilds them, or list them under changes.ignore",
  };
}

function suspectsOf({ agent, uncarried, setup }: ProverOptions, trial: Trial): readonly Suspect[] {
  const withoutCaches = uncarried.filter(({ isCache }) => !isCache);
  if (withoutCaches.length > 0) return withoutCaches;
  // With a setup, the trial also replaced all that setup made, which is not the model's doing.
  const replaced: readonly Suspect[] = setup.length > 0 ? uncarried : trial.replacements;
  const unusual = replaced.filter(({ folder, path }) => folder !== agent.tempDirectory || !isUsualScratch(path));
  return unusual.length > 0 ? unusual : replaced;
}

function nameOf(path: string, { agent: { workingDirectory } }: ProverOptions): string {
  return isWithin(path, workingDirectory) ? relativePath(workingDirectory, path) : path;
}
