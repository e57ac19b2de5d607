import { endAll, endGroup, ProcessGroups } from "../../os/process/process_group.ts";
import { processIds, readStatuses } from "../../os/process/process_table.ts";
import { startWatchdog, type Watchdog } from "../../os/process/watchdog.ts";
import { BACKENDS } from "../backends/table.ts";
import type { ControlFileChange } from "../cell/saved_tree.ts";
import type { CellMethods } from "../cell/worker.ts";
import type { Channel } from "../channel.ts";
import { SANDBOX_VARIABLE, sandboxId } from "../plan/command_environment.ts";
import type { Confinement } from "../plan/confinement.ts";
import { controlFileNotes } from "../report/command_notes.ts";
import type { RunRecord } from "./run_record.ts";

/** Longer than it takes for a reply's next command to start, and shorter than any model takes to reply. */
const QUIET_CHECK_DELAY_MS = 20;

/** Tracks the processes that a cell's commands leave running, and has control files checked while any remain. */
export class CommandWatch {
  readonly groups = new ProcessGroups((leaders) => this.#watchdog?.watch(leaders));
  readonly #record: RunRecord;
  #watchdog?: Watchdog;
  readonly #channel: Channel<CellMethods>;
  readonly #confinement: Confinement;
  readonly #warn: (message: string) => void;
  #started = 0;
  #running = 0;
  #quietTimer?: ReturnType<typeof setTimeout>;
  #isStopped = false;

  constructor(
    channel: Channel<CellMethods>,
    confinement: Confinement,
    record: RunRecord,
    warn: (message: string) => void,
  ) {
    this.#record = record;
    this.#channel = channel;
    this.#confinement = confinement;
    this.#warn = warn;
  }

  get sawCommands(): boolean {
    return this.#started > 0;
  }

  async follow<T>(startCommand: () => Promise<T>): Promise<T> {
    clearTimeout(this.#quietTimer);
    if (this.#started++ === 0) {
      this.#record.begin();
      this.#watchdog = startWatchdog(`${SANDBOX_VARIABLE}=${sandboxId(this.#confinement)}`);
    }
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

  /** Stops the check that follows each command. */
  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#quietTimer);
  }

  /** To be called once no process of any command is left. */
  forget(): void {
    this.groups.forget();
    this.#watchdog?.dismiss();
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

  /** Ends the commands' process groups and, where the back end can find them, the daemons that left those groups. */
  async endProcesses(): Promise<void> {
    if (Deno.build.os === "windows") return void await Promise.all(this.groups.alive().map((pid) => endGroup(pid)));
    await endAll(() => this.#findSurvivors());
  }

  /** Warns the operator of changed control files, and returns the same notes for the model. */
  report(changed: ControlFileChange[]): string[] {
    const notes = controlFileNotes(changed, this.#confinement.workspace);
    for (const note of notes) this.#warn(note);
    return notes;
  }

  /** The commands' processes that still run, as targets for `kill`: a negative id is a process group. */
  async #findSurvivors(): Promise<number[]> {
    const candidates = BACKENDS[this.#confinement.backend.name].createProcessFilter ? processIds() : [];
    const own = await this.#channel.call("ownProcesses", candidates).catch(() => []);
    const groups = this.groups.alive();
    const strays = readStatuses(own).filter(({ zombie, group }) => !zombie && !groups.includes(group));
    return [...groups.map((leader) => -leader), ...strays.map(({ pid }) => pid)];
  }

  async #restore(method: "checkControlFiles" | "finishControlFiles"): Promise<void> {
    if (this.#confinement.mode !== "workspace-write") return;
    const started = this.#started;
    const quiet = this.#running === 0 && (await this.#findSurvivors()).length === 0;
    this.report(await this.#channel.call(method, quiet && started === this.#started));
  }
}
