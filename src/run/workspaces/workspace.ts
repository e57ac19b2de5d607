import type { Envelope } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import type { runResolvedSpec } from "../task_run.ts";

export type TaskOptions = Parameters<typeof runResolvedSpec>[1];

/** The files that one try or task works on. One that is neither kept nor dropped stays on disk for a resumed run. */
export type Workspace = {
  /** The spec's paths are the source's. When this settles, no process of the run is left. */
  run(spec: ResolvedSpec, options: TaskOptions): Promise<Envelope>;
  /** Discards what the runs changed. */
  drop(): Promise<void>;
};

/** A try's workspace. Its change can be kept at any time, also after later tries, once no try is running. */
export type TryWorkspace = Workspace & {
  /** Makes the source what this workspace is. At most one workspace of a pool is kept, and that ends the pool's use. */
  keep(): Promise<void>;
};

/** Gives each try a workspace that is as the source was when the pool was first opened. */
export type WorkspacePool = AsyncDisposable & {
  /** How many workspaces can run at once. */
  readonly parallel: number;
  /** Why that is fewer than were asked for. */
  readonly whyFewer?: string;
  /** A name that was opened before, and not dropped, gives that workspace as it was left. */
  open(name: string, signal: AbortSignal): Promise<TryWorkspace>;
};

/** The spec, with these paths hidden from its tools and commands. */
export function hiding(spec: ResolvedSpec, paths: readonly string[]): ResolvedSpec {
  if (paths.length === 0) return spec;
  return { ...spec, sandbox: { ...spec.sandbox, unreadable: [...spec.sandbox.unreadable ?? [], ...paths] } };
}
