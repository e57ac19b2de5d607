// `--resume DIR`: the conversation and the changes of a run that may have taken place on another machine.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { tryParseObject } from "../../base/json.ts";
import { invalidInput } from "../../core/errors.ts";
import type { Extension } from "../../core/extension.ts";
import type { Places } from "../../core/places.ts";
import type { StoredSession } from "../../core/ports/sessions.ts";
import type { Agentao } from "../../host/agentao.ts";
import * as z from "../../libs/zod.ts";
import { replaceFile } from "../../os/file_writes.ts";
import { readText, tryLstat, unlessMissing } from "../../os/files.ts";
import { headCommit } from "../../os/git/head.ts";
import { baseFolder, fileSessionStore } from "../../records/sessions/file_store.ts";
import { readSession } from "../../records/sessions/read.ts";
import { contentsOfFile } from "../changes/contents.ts";
import type { Checks } from "../task.ts";
import { RESULT_FILES } from "./layout.ts";

const recordedSchema = z.object({
  session_id: z.string(),
  cwd: z.string(),
  patch: z.optional(z.object({ base: z.optional(z.string()) })),
});

/** The id becomes part of file names. */
const SESSION_ID = /^[\w-]{1,64}$/;

/** A result folder that a run continues from. */
export class EarlierRun {
  /** Whether the patch has been looked for in the workspace, and applied if it was due. */
  isTakenUp = false;
  readonly patchPath: string;
  readonly base: string | undefined;
  readonly #cwd: string;
  readonly #session: StoredSession;

  constructor(readonly folder: string) {
    const [resultPath, sessionPath] = [join(folder, RESULT_FILES.result), join(folder, RESULT_FILES.session)];
    const recorded = recordedSchema.safeParse(tryParseObject(readText(resultPath) ?? "")).data;
    if (!recorded) {
      throw invalidInput(`--resume ${folder} is not a folder that --out wrote: it has no valid result.json`);
    }
    using file = tryLstat(sessionPath)?.isFile ? Deno.openSync(sessionPath) : undefined;
    const session = file && readSession(file, sessionPath)?.session;
    if (!session) throw invalidInput(`--resume ${folder} holds no session, as its run asked no model. Start a new run`);
    this.#session = { ...session, id: recorded.session_id };
    this.#cwd = recorded.cwd;
    this.base = recorded.patch?.base;
    this.patchPath = join(folder, RESULT_FILES.patch);
  }

  /**
   * Puts the session into this machine's store, and gives its id there. If the machine has a different session under
   * that id, such as one that has gone on since, that one stays and this one gets a new id.
   */
  async importSession(places: Places): Promise<string> {
    const { id, messages, model, activeSkills } = this.#session;
    const store = fileSessionStore(places);
    const twin = SESSION_ID.test(id) ? await store.show(id) : undefined;
    if (twin?.id === id && isDeepStrictEqual(twin.messages, messages)) return id;
    const isFree = SESSION_ID.test(id) && !twin &&
      !(places.agentaoHome && tryLstat(baseFolder(places.agentaoHome, id)));
    const localId = isFree ? id : crypto.randomUUID();
    const log = store.create(localId);
    try {
      log.append({ type: "context", messages });
      log.append({ type: "state", model, activeSkills });
    } finally {
      log.close();
    }
    return localId;
  }

  /** What the resumed run's agent needs to take the earlier changes up. */
  readonly extend = (agent: Agentao, checks: Checks): Extension[] => {
    checks.tracker.expectNoBase();
    return [{ beforeTurn: ({ signal }) => this.#takeUp(agent, checks, signal) }];
  };

  /**
   * Brings the earlier changes into a fresh checkout of their base, as the model's own work, so that the checks judge
   * them and the new patch has them too. Gives what the model should know about the files.
   */
  async #takeUp(agent: Agentao, checks: Checks, signal: AbortSignal): Promise<string> {
    const notes = this.#cwd === agent.workingDirectory
      ? []
      : [`The workspace has moved from ${this.#cwd} to ${agent.workingDirectory}.`];
    const patch = tryLstat(this.patchPath);
    if (patch?.isFile && patch.size > 0 && !await this.#findOrApplyPatch(agent, checks, signal)) {
      agent.warn(`The checkout has moved on since the run in ${this.folder}, so that run's patch was not applied`);
      notes.push("The files have changed since your last turn, and may lack your changes. Read them again.");
    }
    this.isTakenUp = true;
    return notes.join("\n");
  }

  async #findOrApplyPatch(agent: Agentao, { tracker, workspace }: Checks, signal: AbortSignal): Promise<boolean> {
    await workspace?.prepareForWrites(signal);
    const log = await tracker.watch("all", signal);
    log.beginWork();
    tracker.expectChanges();

    // The folder may be out of the sandbox's sight, and git runs inside it.
    const name = `.agentao-${crypto.randomUUID()}.patch`;
    const copy = join(agent.workingDirectory, name);
    const apply = `git apply --whitespace=nowarn ${name}`;
    // At another commit, the changes may have been reverted on purpose.
    const isAtBase = headCommit(agent.workingDirectory) === this.base;
    const command = `if ${apply} --reverse --check 2>/dev/null; then echo present; else ${
      isAtBase ? apply : "echo absent"
    }; fi`;
    replaceFile(copy, contentsOfFile(this.patchPath).pieces());
    const [report] = await agent.runCommands({ stage: "setup", commands: [command], signal })
      .finally(() => unlessMissing(() => Deno.removeSync(copy)));
    if (report?.exitCode !== 0) {
      throw invalidInput(`${this.patchPath} does not apply here. Resume in a clean checkout.\n${report?.output}`);
    }
    if (report.output === "present" && isAtBase && !log.isResumed) {
      agent.warn(`The workspace already has the changes of ${this.folder}, so the patch has only what this run adds`);
    }
    return report.output !== "absent";
  }
}
