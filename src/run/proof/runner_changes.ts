import { basename, join } from "node:path";
import { tryLstat } from "../../os/files.ts";
import { type Contents, contentsOfBytes, readWhole } from "../changes/contents.ts";
import { isException, matcherOf } from "../changes/selectors.ts";
import { LARGE_FILE_BYTES } from "../changes/snapshot.ts";
import type { CheckedOut, FileVersion } from "../changes/stores/tree_store.ts";
import { kindOf } from "../changes/tracker.ts";
import { manifestFilter } from "./manifests.ts";
import type { ProverOptions } from "./prover.ts";
import { listRunnerModules } from "./python_modules.ts";
import { pythonModuleOf, runnerFileTest } from "./runner_files.ts";

/** The changed files that configure or shadow a test runner, each as it would be without that: absent, if it is new. */
export async function findRunnerChanges(options: ProverOptions): Promise<Map<string, CheckedOut | undefined>> {
  const { agent, log, uncarried, givesPatch, commands, protect, signal } = options;
  const root = agent.workingDirectory;
  const isExcepted = matcherOf(root, protect.filter(isException).map((pattern) => pattern.slice(1)));
  const isPermitted = (path: string) => isExcepted(path) || isExcepted(basename(path));
  const work = log.work.filter(({ path }) => !isPermitted(path));
  // With a patch, the checks have already passed without the ignored files.
  const ignored = givesPatch
    ? []
    : uncarried.filter(({ folder, path, kind, isCache }) =>
      folder === root && kind === "added" && !isCache && !isPermitted(path) && !tryLstat(join(root, path))?.isDirectory
    );
  const addsPythonModule = [...work.filter(({ before }) => !before), ...ignored].some(({ path }) =>
    pythonModuleOf(path)
  );
  const pythonModules = addsPythonModule ? await listRunnerModules(agent, signal) : new Set<string>();
  const isRunnerFile = runnerFileTest({ root, commands, pythonModules });

  const suspects = work.filter((change) =>
    manifestFilter(change.path) || isRunnerFile({ path: change.path, kind: kindOf(change) })
  );
  const originals = await log.store.checkOut(
    new Map(suspects.flatMap(({ path, before }): [string, FileVersion][] => before ? [[path, before]] : [])),
    signal,
  );
  const changed = await log.store.checkOut(
    new Map(
      suspects.filter(({ path, after }) => after && manifestFilter(path)).map(({ path, after }) => [path, after]),
    ),
    signal,
  );
  const found = new Map<string, CheckedOut | undefined>(
    ignored.filter(isRunnerFile).map(({ path }) => [path, undefined]),
  );
  for (const { path } of suspects) {
    const [original, manifest] = [originals.get(path), changed.get(path)];
    const isSmall = (contents?: Contents) => (contents?.size ?? 0) <= LARGE_FILE_BYTES;
    if (!manifest?.permissions || !isSmall(manifest.contents) || !isSmall(original?.contents)) {
      found.set(path, original);
      continue;
    }
    const after = readWhole(manifest.contents);
    const harmless = manifestFilter(path)!(original && readWhole(original.contents), after);
    if (harmless !== after) found.set(path, harmless && { ...manifest, contents: contentsOfBytes(harmless) });
  }
  return found;
}
