import { dirname } from "node:path";
import type { Environment } from "../../base/json.ts";
import type { Places } from "../../core/places.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { InPlacePool } from "./in_place.ts";
import { PoolFolder } from "./pool_folder.ts";
import { scopeInPlace } from "./scope.ts";
import type { WorkspacePool } from "./workspace.ts";

export type PoolRequest = {
  places: Places;
  environment: Environment;
  /** Names the run. The pool that an interrupted run left is taken up again under the same id. */
  id: string;
  parallel: number;
  /** Where the pool keeps its state. Default: the working directory's own folder beside the sessions. */
  folder?: string;
  /** Files and folders of ours in the workspace, such as the log, which are never put back. */
  ownPaths: readonly string[];
  signal: AbortSignal;
  warn(message: string): void;
};

/** Opens the pool for a run's tries. Call it after `setup`: the tries start from the workspace as it is now. */
export async function openPool(request: PoolRequest): Promise<WorkspacePool> {
  const { places, id, parallel, signal, warn } = request;
  const folder = new PoolFolder(places, warn, request.folder);
  try {
    if (folder.read()?.id !== id) await clearAbandoned(folder);
    const ownPaths = [...request.ownPaths, dirname(folder.path), ...places.agentaoHome ? [places.agentaoHome] : []].map(
      resolveLinks,
    );
    const earlierKind = folder.read()?.kind;
    let whyFewer = parallel > 1 ? "the run that is resumed began that way" : undefined;
    if (earlierKind ? earlierKind === "overlay" : parallel > 1) {
      const [{ Overlay }, { OverlayPool }, { OverlayProcesses }] = await Promise.all([
        import("./overlay/overlay.ts"),
        import("./overlay/overlay_pool.ts"),
        import("./overlay/parent.ts"),
      ]);
      const options = { places, ownFolder: folder.path, processes: new OverlayProcesses() };
      whyFewer = await Overlay.findObstacle(folder.at("trial"), options, request.environment);
      if (whyFewer && earlierKind) throw new Error(`The tries began side by side, and cannot go on: ${whyFewer}`);
      if (!whyFewer) {
        if (!earlierKind) folder.begin(id, "overlay");
        return new OverlayPool(folder, options, parallel, ownPaths);
      }
    }
    if (!earlierKind) folder.begin(id, "in-place");
    return await InPlacePool.open(folder, scopeInPlace(places.workingDirectory, ownPaths), signal, whyFewer);
  } catch (error) {
    folder[Symbol.dispose]();
    throw error;
  }
}

/** The user may have gone on working since a run was stopped, so its originals are never written over the workspace. */
async function clearAbandoned(folder: PoolFolder): Promise<void> {
  const target = folder.newRescueFolder();
  if (await InPlacePool.extractOriginals(folder, target)) {
    folder.warn(
      `An earlier run was stopped during a try, whose changes may still be in the workspace. ` +
        `The files as they were before it are in ${target}`,
    );
  }
  folder.remove();
}
