import { endAll, endGroup, ProcessGroups } from "../os/process/process_group.ts";
import { processIds, statusesOf } from "../os/process/process_table.ts";
import type { Outcome } from "./cell/saved_tree.ts";
import type { CellMethods } from "./cell/worker.ts";
import type { Channel } from "./channel.ts";
import { controlFileNotes } from "./command_notes.ts";
import type { Confinement } from "./confinement.ts";

/** Longer than it takes for a reply's next command to start, and shorter than any model takes to reply. */
const QUIET_CHECK_DELAY_MS = 20;

/** Follows what a cell's commands leave behind: processes, and changes to control files for as long as any is left. */
export class CommandWatch {
  readonly groups = new ProcessGroups();
  readonly #channel: Channel<CellMethods>;
  readonly #confinement: Confinement;
  readonly #warn: (message: string) => void;
  #started = 0;
  #running = 0;
  #quietTimer?: ReturnType<typeof setTimeout>;
  #isStopped = false;

  constructor(channel: Channel<CellMethods>, confinement: Confinement, warn: (message: string) => void) {
    this.#channel = channel;
    this.#confinement = confinement;
    this.#warn = warn;
  }

  get sawCommands(): boolean {
    return this.#started > 0;
  }

  async follow<T>(startCommand: () => Promise<T>): Promise<T> {
    clearTimeout(this.#quietTimer);
    this.#started++;
    this.#running++;
    try {
      return await startCommand();
    } finally {
      this.#running--;
      // Looking for survivors takes a millisecond or two, which a command's result should not wait for.
      clearTimeout(this.#quietTimer);
      const check = () => this.#restore("checkControlFiles").catch(() => {});
      if (!this.#isStopped) this.#quietTimer = setTimeout(check, QUIET_CHECK_DELAY_MS);
    }
  }

  /** From now on nothing is checked unasked. */
  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#quietTimer);
  }

  async restoreControlFiles(): Promise<void> {
    if (this.sawCommands) await this.#restore("finishControlFiles");
    else this.#channel.notify("finishControlFiles", true);
  }

  async changeControlFiles<T>(change: () => T | Promise<T>, paths: readonly string[]): Promise<T> {
    this.report(await this.#channel.call("beforeHostChange"));
    try {
      return await change();
    } finally {
      // The cell answers in order, so this comes before its next comparison.
      this.#channel.notify("afterHostChange", paths);
    }
  }

  /** Ends all that commands started: their groups, and under Landlock also what has left them. */
  async endProcesses(): Promise<void> {
    if (Deno.build.os === "windows") return void await Promise.all(this.groups.alive().map((pid) => endGroup(pid)));
    await endAll(() => this.#survivors());
  }

  /** Tells the operator, and returns what the model is to be told. */
  report(changed: Outcome[]): string[] {
    const notes = controlFileNotes(changed, this.#confinement.workspace);
    for (const note of notes) this.#warn(note);
    return notes;
  }

  /** As targets for a signal: groups are negative. */
  async #survivors(): Promise<number[]> {
    const { landlockAbi, mode } = this.#confinement;
    const candidates = landlockAbi > 0 && mode !== "full-access" ? processIds() : [];
    const own = await this.#channel.call("ownProcesses", candidates).catch(() => []);
    const groups = this.groups.alive();
    const strays = statusesOf(own).filter(({ zombie, group }) => !zombie && !groups.includes(group));
    return [...groups.map((leader) => -leader), ...strays.map(({ pid }) => pid)];
  }

  async #restore(method: "checkControlFiles" | "finishControlFiles"): Promise<void> {
    if (this.#confinement.mode !== "workspace-write") return;
    const started = this.#started;
    const quiet = this.#running === 0 && (await this.#survivors()).length === 0;
    this.report(await this.#channel.call(method, quiet && started === this.#started));
  }
}
