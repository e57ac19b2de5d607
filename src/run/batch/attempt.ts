import { messageOf } from "../../core/errors.ts";
import type { RunEvent } from "../../core/events.ts";
import { removeTree } from "../../os/file_writes.ts";
import { unlessFailing } from "../../os/files.ts";
import { fileSessionStore, sessionFolder } from "../../records/sessions/file_store.ts";
import type { Envelope } from "../envelope.ts";
import type { Recording } from "../out/recording.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import type { RunOptions } from "../task_run.ts";
import { canWrite, SourceWorkspace, type WorkspaceOptions } from "./source.ts";
import type { TaskFolder } from "./task_folder.ts";
import type { TaskWorkspace } from "./task_workspace.ts";
import type { BatchWorkspaces } from "./workspaces.ts";

export type Attempt = {
  spec: ResolvedSpec;
  fingerprint: string;
  folder: TaskFolder;
  recording: Recording;
  workspaces: BatchWorkspaces;
  options: WorkspaceOptions & RunOptions & { signal: AbortSignal };
  /** Takes a line for the progress. */
  note(text: string): void;
};

const RESUME_PROMPT =
  "This task was interrupted. The files are as you left them, but no process of yours still runs. " +
  "Continue from where you stopped, and do not repeat what is already done.";

/** Runs a task from its start or, if an earlier batch was interrupted during it, from where it stopped. */
export async function runAttempt(attempt: Attempt): Promise<Envelope> {
  const { spec, fingerprint, folder, workspaces, recording, note } = attempt;
  const { out: _, ...options } = attempt.options;
  const source = await SourceWorkspace.load(spec, attempt.options);
  const resumed = await findResumable(attempt, source);
  note(resumed ? "resumed" : "started");

  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  if (!resumed) {
    if (folder.started?.fingerprint === fingerprint) {
      warn("The interrupted run left no session here, so the task began anew");
    }
    folder.clearWork();
  }
  using workspace = resumed?.workspace ??
    (canWrite(spec)
      ? await workspaces.open(spec, {
        task: folder.name,
        source,
        options: { ...options, onEvent: undefined },
        warn,
        note,
      })
      : undefined);

  let isSaved = resumed !== undefined;
  function onEvent(event: RunEvent): void {
    options.onEvent?.(event);
    if (isSaved || event.type !== "llm_call_started") return;
    folder.saveStarted({ fingerprint, sessionId: event.session_id, slot: workspace?.slot });
    isSaved = true;
  }
  const envelope = await recording.run(
    {
      ...spec,
      ...resumed && { resume: resumed.sessionId, prompt: RESUME_PROMPT, attachments: [] },
      output: { ...spec.output, patch: workspace && folder.results.pathOf("patch") },
    },
    { ...options, checkpoint: folder.checkpoint, isSetUp: resumed !== undefined, onEvent },
    workspace,
  );

  if (!options.signal.aborted) {
    if (isSaved) await removeSession(envelope.session_id, source, workspace);
    await workspace?.drop().catch((error) => warn(`The task's workspace was not removed: ${messageOf(error)}`));
  }
  return { ...envelope, cwd: spec.cwd, warnings: [...warnings, ...envelope.warnings] };
}

/** What an earlier batch left of this same task, if all of it is still there. */
async function findResumable(
  { spec, fingerprint, folder, workspaces }: Attempt,
  source: SourceWorkspace,
): Promise<{ sessionId: string; workspace?: TaskWorkspace } | undefined> {
  const { started } = folder;
  // An older release kept the base under another name and in another form, from which no proof can be made.
  if (started?.fingerprint !== fingerprint || folder.checkpoint.has("baseline")) return undefined;
  const { sessionId, slot } = started;
  const workspace = slot === undefined ? undefined : await workspaces.reopen(folder.name, slot, source);
  if (canWrite(spec) && !workspace) return undefined;
  if (await fileSessionStore(placesOf(source, workspace)).show(sessionId)) return { sessionId, workspace };
  await workspace?.drop();
}

function placesOf({ configuration, cwd }: SourceWorkspace, workspace: TaskWorkspace | undefined) {
  return { ...configuration, workingDirectory: workspace?.cwd ?? cwd };
}

/** Tasks' sessions would crowd out the user's own. A copy's folder of sessions goes as a whole. */
async function removeSession(id: string, source: SourceWorkspace, workspace: TaskWorkspace | undefined): Promise<void> {
  const places = placesOf(source, workspace);
  await fileSessionStore(places).delete(id).catch(() => {});
  if (places.workingDirectory !== source.cwd) unlessFailing(() => removeTree(sessionFolder(places)!));
}
