import { basename, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { RunEvent } from "../../core/events.ts";
import { removeTree } from "../../os/file_writes.ts";
import { tryLstat, unlessFailing } from "../../os/files.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { fileSessionStore, sessionFolder } from "../../records/sessions/file_store.ts";
import type { Envelope } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { type RunOptions, runResolvedSpec } from "../task_run.ts";
import type { TaskFolder } from "./task_folder.ts";
import { canWrite, SourceWorkspace, type WorkspaceOptions } from "./workspace.ts";

export type Attempt = {
  spec: ResolvedSpec;
  fingerprint: string;
  folder: TaskFolder;
  options: WorkspaceOptions & RunOptions & { signal: AbortSignal };
  onStart(resumed: boolean): void;
};

/** Saved at the first request. By then the copy is complete, `setup` has run, and the session holds the task. */
type StartedSession = { fingerprint: string; sessionId: string };

const RESUME_PROMPT =
  "This task was interrupted. The files are as you left them, but no process of yours still runs. " +
  "Continue from where you stopped, and do not repeat what is already done.";

/** Runs a task from its start or, if an earlier batch was interrupted during it, from where it stopped. */
export async function runAttempt({ spec, fingerprint, folder, options, onStart }: Attempt): Promise<Envelope> {
  const { checkpoint, work } = folder;
  const original = await SourceWorkspace.load(spec, options);
  const inCopy = canWrite(spec);
  const taskSpec = inCopy ? original.specForCopy(work) : spec;
  const started = checkpoint.load<StartedSession>("session");
  const places = { ...original.configuration, workingDirectory: taskSpec.cwd };
  const sessions = fileSessionStore(places);
  // An older release kept the base under another name and in another form, from which no proof can be made.
  const canResume = started?.fingerprint === fingerprint && !checkpoint.has("baseline");
  const resumed = canResume && await sessions.show(started.sessionId) ? started : undefined;
  onStart(resumed !== undefined);

  const warnings: string[] = [];
  if (!resumed) {
    if (started?.fingerprint === fingerprint) {
      warnings.push("The interrupted run left no session here, so the task began anew");
    }
    folder.clearWork();
    if (inCopy) await original.copyInto(work, { signal: options.signal, warn: (message) => warnings.push(message) });
  }

  let isSaved = resumed !== undefined;
  function onEvent(event: RunEvent): void {
    options.onEvent?.(event);
    if (isSaved || event.type !== "llm_call_started") return;
    checkpoint.save<StartedSession>("session", { fingerprint, sessionId: event.session_id });
    isSaved = true;
  }
  const envelope = await runResolvedSpec({
    ...taskSpec,
    ...resumed && { resume: resumed.sessionId, prompt: RESUME_PROMPT, attachments: [] },
    output: { ...spec.output, patch: inCopy ? folder.patch : undefined },
  }, {
    ...options,
    trustProject: inCopy ? await original.isCopyTrusted(work) : options.trustProject,
    checkpoint,
    isSetUp: resumed !== undefined,
    onEvent,
  });
  if (!options.signal.aborted) {
    // A copy's sessions go with the copy. In the user's workspace, a task's session would crowd out the user's own.
    const ownFolder = inCopy && sessionFolder(places);
    if (ownFolder) unlessFailing(() => removeTree(ownFolder));
    else if (isSaved) await sessions.delete(envelope.session_id).catch(() => {});
  }
  return {
    ...envelope,
    cwd: spec.cwd,
    warnings: [...warnings, ...envelope.warnings],
    replay_path: inCopy ? moveReplayOut(envelope.replay_path, folder) : envelope.replay_path,
  };
}

/** The copy will be removed, and the audit record in it must not go with it. */
function moveReplayOut(path: string | undefined, folder: TaskFolder): string | undefined {
  if (!path || !tryLstat(path)?.isFile || !isWithin(resolveLinks(path), folder.work)) return undefined;
  const kept = join(folder.path, basename(path));
  Deno.renameSync(path, kept);
  return kept;
}
