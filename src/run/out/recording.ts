import { variable } from "../../config/env_file.ts";
import { findPlaces } from "../../config/places.ts";
import type { Extension } from "../../core/extension.ts";
import type { Agentao } from "../../host/agentao.ts";
import { removeTree } from "../../os/file_writes.ts";
import { unlessFailing } from "../../os/files.ts";
import { headCommit } from "../../os/git/head.ts";
import { fileSessionStore } from "../../records/sessions/file_store.ts";
import type { Envelope } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import type { Checks } from "../task.ts";
import { runResolvedSpec, type TaskOptions } from "../task_run.ts";
import type { RunRecords } from "./result_folder.ts";

/** A workspace that is discarded after its run. `cwd` is the working directory as that run sees it. */
type OtherWorkspace = { run: typeof runResolvedSpec; cwd: string };

/** Runs a spec, and holds what a result folder needs beside the envelope until it is disposed of. */
export class Recording implements Disposable {
  records: RunRecords = {};
  readonly #bySession = new Map<string, RunRecords>();
  /** Holds a replay that is not to stay in the workspace, where it would displace one of the user's own. */
  #replayRoot: string | undefined;

  async run(spec: ResolvedSpec, options: TaskOptions, elsewhere?: OtherWorkspace): Promise<Envelope> {
    const { run, cwd } = elsewhere ?? { run: runResolvedSpec, cwd: spec.cwd };
    if (elsewhere || !spec.replay) {
      this.#replayRoot = unlessFailing(() => Deno.makeTempDirSync({ prefix: "agentao-replay-" }));
    }
    const base = headCommit(spec.cwd);
    const envelope = await run({ ...spec, replay: true }, {
      ...options,
      replayRoot: this.#replayRoot ?? options.replayRoot,
      extend: (agent, checks) => [this.#noteAtClose(agent, checks), ...options.extend?.(agent, checks) ?? []],
    });
    const noted = this.#bySession.get(envelope.session_id) ?? await storedRecords(envelope.session_id, cwd, options);
    this.records = { ...noted, base: noted.base ?? base, patchPath: spec.output.patch };
    return envelope;
  }

  [Symbol.dispose](): void {
    const root = this.#replayRoot;
    if (root) unlessFailing(() => removeTree(root));
  }

  /** The conversation is taken from the agent, because an isolated run stores none. */
  #noteAtClose(agent: Agentao, { tracker }: Checks): Extension {
    const createdAt = new Date().toISOString();
    return {
      close: () => {
        const { sessionId: id, history, model: { model }, surroundings } = agent;
        this.#bySession.set(id, {
          base: tracker.baseCommit,
          session: { id, model, createdAt, messages: [...history] },
          auditKey: variable(surroundings.environment, "AGENTAO_AUDIT_KEY"),
        });
      },
    };
  }
}

/** A run in an overlay is another process, which no extension reaches. It leaves its session in the store. */
async function storedRecords(id: string, cwd: string, { environment = {} }: TaskOptions): Promise<RunRecords> {
  const find = () => fileSessionStore(findPlaces(cwd, environment, () => {})).show(id);
  return { session: id ? await Promise.try(find).catch(() => undefined) : undefined };
}
