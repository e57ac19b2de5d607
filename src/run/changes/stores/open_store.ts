import { messageOf } from "../../../core/errors.ts";
import type { Agentao } from "../../../host/agentao.ts";
import { findGit } from "../../../os/git/program.ts";
import type { SavedGit } from "./git_store.ts";
import { findRepository } from "./repository.ts";
import type { StoreOptions, TreeStore } from "./tree_store.ts";
import type { SavedWalk, WalkStore, WalkStoreOptions } from "./walk_store.ts";

export type SavedStore = { kind: TreeStore["kind"]; state: unknown };

/** Opens git's view of the workspace where there is one, and else our own. A saved store comes back as it was. */
export async function openStore(
  agent: Agentao,
  options: StoreOptions,
  saved?: SavedStore,
  signal?: AbortSignal,
): Promise<TreeStore> {
  const store = saved?.kind !== "walk" &&
    await openGitStore(agent, options, saved?.state as SavedGit | undefined, signal);
  if (store) return store;
  if (saved?.kind === "git") throw new Error("The session began in a git checkout, and git cannot read it now");
  return await openWalkStore(agent, options, saved?.state as SavedWalk | undefined);
}

export async function openWalkStore(agent: Agentao, options: WalkStoreOptions, saved?: SavedWalk): Promise<WalkStore> {
  return new (await import("./walk_store.ts")).WalkStore(options, agent.files, saved);
}

/** Undefined where git has no view of the workspace. */
export async function openGitStore(
  agent: Agentao,
  options: StoreOptions,
  saved?: SavedGit,
  signal?: AbortSignal,
): Promise<TreeStore | undefined> {
  const repository = findRepository(options.root);
  if (!repository) return undefined;
  const { GitStore } = await import("./git_store.ts");
  const program = findGit(agent.surroundings.environment.PATH ?? "", repository.top);
  const runner = program === undefined ? undefined : agent.programRunner();
  if (!program || !runner) return undefined;
  try {
    const store = new GitStore({ ...options, runner, program, repository }, saved);
    if (await store.start(signal)) return store;
  } catch (error) {
    if (!signal?.aborted) {
      agent.warn(`Changes are found without git, which cannot read this checkout: ${messageOf(error)}`);
    }
  }
  await runner[Symbol.asyncDispose]();
  signal?.throwIfAborted();
}
