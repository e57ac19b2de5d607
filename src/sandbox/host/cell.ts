// The host's side of one cell: its Worker, and the requests to it.
import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { delay } from "../../base/time.ts";
import { AgentaoError, messageOf } from "../../core/errors.ts";
import type {
  BackgroundCommand,
  FileSystem,
  ProcessResult,
  ProgramRequest,
  ShellRequest,
} from "../../core/ports/capabilities.ts";
import type { SandboxSettings } from "../../core/ports/permissions.ts";
import { cellWorkerUrl } from "../../libs/assets.ts";
import { type Launch, shellArgv, SYSTEM_PATH } from "../../os/process/process.ts";
import { endGroup } from "../../os/process/process_group.ts";
import { findSetsid } from "../../os/process/setsid.ts";
import { parseCommandLine } from "../../policy/shell/command_line.ts";
import { isInspection } from "../../policy/shell/inspection.ts";
import { BACKENDS } from "../backends/table.ts";
import type { HostMethods } from "../cell/commands.ts";
import type { CellMethods } from "../cell/worker.ts";
import { Channel } from "../channel.ts";
import { holderCommand, mapOwnIds } from "../linux/holder_command.ts";
import { prepareMounts } from "../linux/mount_steps.ts";
import { isLivenessLockReleased, WORKER_START_TIMEOUT_MS } from "../liveness.ts";
import { commandEnvironment, withheldNames } from "../plan/command_environment.ts";
import { allowedHosts, cellPermissions, type Confinement, hasOwnProcess, isSupervised } from "../plan/confinement.ts";
import { failureNotes, homeNotes } from "../report/command_notes.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";
import { Toolchains } from "../toolchains/toolchains.ts";
import { CellProcess } from "./cell_process.ts";
import { CommandWatch } from "./command_watch.ts";
import type { Gateway } from "./gateway.ts";
import { Jobs } from "./jobs.ts";
import { launchToKeep, RELAY_DRAIN_MS } from "./kept_processes.ts";
import type { RunRecord } from "./run_record.ts";

/** The operator's own variables for commands. `inherited` is what a command gets anyway. */
export type AddedVariables = { names: readonly string[]; resolve(inherited: Environment): Environment };

export type CellOptions = {
  confinement: Confinement;
  settings: SandboxSettings;
  environment: Environment;
  addedVariables?: AddedVariables;
  record: RunRecord;
  /** No rule allows a command beyond the inspection list. */
  inspectsOnly: boolean;
  /** Policy does not judge the operator's commands, so all of them get the private home folder. */
  forOperator?: boolean;
  /** What commands leave running is not ended with the cell. */
  keepsProcesses: boolean;
  /** A running cell with the same view of the workspace, which may spare this one a search through it. */
  olderCell?(): Cell | undefined;
  /** Tells the operator, once for each topic. */
  warn(message: string, topic?: string): void;
};

const CLOSED = "The sandbox was closed";

export class Cell {
  readonly confinement: Confinement;
  readonly channel: Channel<CellMethods>;
  readonly watch: CommandWatch;
  /** Whether the Worker has died, so that another cell is needed. */
  broken = false;
  /** Whether the supervisor has died. The calls that it served fail since then, so another cell is needed. */
  hasLostSupervisor = false;
  readonly #options: CellOptions;
  readonly #worker: Worker | CellProcess;
  readonly #toolchains: Toolchains;
  /** The commands' environment: under `true` for inspection commands, and under `false` for all others. */
  readonly #environments = new Map<boolean, Environment>();
  readonly #setsid = findSetsid();
  readonly #jobs = new Jobs((job) => this.channel.notify("abort", job));
  readonly #createdAt = performance.now();
  #isLocked = false;
  /** The file on which the cell holds its liveness lock, if it could take one. */
  #livenessFile?: string;
  #hasHolder = false;
  #closing = false;
  #gateway?: Gateway;
  #supervisor?: Promise<Supervisor | undefined>;

  /** Starts a Worker and locks it. An abort rejects at once, without waiting for the Worker. */
  static async start(options: CellOptions, signal: AbortSignal): Promise<Cell> {
    signal.throwIfAborted();
    const cell = new Cell(options);
    const giveUp = () => cell.channel.close(signal.reason);
    signal.addEventListener("abort", giveUp);
    try {
      await cell.#lock();
      return cell;
    } catch (cause) {
      await cell.close();
      signal.throwIfAborted();
      const message = `The sandbox could not start: ${messageOf(cause)}`;
      throw new AgentaoError({ type: "sandbox_unavailable", message }, { cause });
    } finally {
      signal.removeEventListener("abort", giveUp);
    }
  }

  private constructor(options: CellOptions) {
    const { confinement } = this.#options = options;
    this.confinement = confinement;
    this.#worker = hasOwnProcess(confinement)
      ? new CellProcess(confinement, options.environment)
      : new Worker(cellWorkerUrl, { type: "module", deno: { permissions: cellPermissions(confinement) } });
    const methods: HostMethods = {
      adoptGroup: (leader) => this.watch.groups.add(leader),
      releaseGroup: (leader) => this.watch.groups.release(leader),
      endGroup,
      recordGuard: (state) => options.record.setGuard(this, state),
      askOtherCellForMarkers: () => options.olderCell?.()?.channel.call("findMarkers"),
      showOutput: (job, text, stream) => this.#jobs.showOutput(job, text, stream),
      takeStdout: (job, chunk) => this.#jobs.takeStdout(job, chunk),
      mapIds: mapOwnIds,
    };
    this.channel = new Channel(this.#worker, () => methods, () => this.#checkWorker());
    this.watch = new CommandWatch(this.channel, confinement, options.record, options.warn);
    this.#toolchains = new Toolchains(confinement, this.channel);
    this.#worker.onerror = (event: ErrorEvent) => {
      event.preventDefault();
      this.#markBroken(event.message);
    };
  }

  /** Notices a Worker that has ended without an error event. */
  #checkWorker(): void {
    if (this.#livenessFile && isLivenessLockReleased(this.#livenessFile)) this.#markBroken("it ended unexpectedly");
    if (!this.#isLocked && performance.now() - this.#createdAt > WORKER_START_TIMEOUT_MS) {
      this.#markBroken("it never answered");
    }
  }

  #markBroken(reason: string): void {
    this.broken = true;
    this.channel.close(new Error(`The sandbox's Worker failed: ${reason}`));
  }

  async #lock(): Promise<void> {
    const { confinement, settings, environment, warn } = this.#options;
    const { network, namespace, mounts, privateFolder, tempDirectory } = confinement;
    if (network === "hosts") {
      const { Gateway } = await import("./gateway.ts");
      this.#gateway = new Gateway(confinement, { hosts: allowedHosts(settings), environment, warn });
      this.#gateway.open();
    }
    const forwards = this.#gateway?.forwards ?? [];
    const contents = { forwards, mountSteps: mounts ? prepareMounts(mounts, confinement) : [] };
    const argv = holderCommand(namespace, forwards);
    // Not in the temp folder itself, where an earlier cell's commands could have planted a cache for the holder.
    const cacheFolder = join(tempDirectory, `.holder-${crypto.randomUUID()}`);
    const holder = argv && { argv, systemPath: SYSTEM_PATH, userNamespace: namespace === "user", cacheFolder };
    const livenessFile = join(privateFolder, `${crypto.randomUUID()}.lock`);
    Deno.writeFileSync(livenessFile, new Uint8Array());
    const { holdsLivenessLock } = await this.channel.call("lock", confinement, livenessFile, contents, holder);
    if (holdsLivenessLock) this.#livenessFile = livenessFile;
    this.#isLocked = true;
    this.#hasHolder = holder !== undefined;
  }

  /** Rejects if the commands' network namespace cannot be used. */
  async networkReady(): Promise<void> {
    if (this.#hasHolder) await this.channel.call("networkReady");
  }

  /** Starts the supervisor, if the plan has one and it has not started yet. Rejects if it cannot serve. */
  async supervisorReady(): Promise<void> {
    if (isSupervised(this.confinement)) await (this.#supervisor ??= this.#startSupervisor());
  }

  async #startSupervisor(): Promise<Supervisor | undefined> {
    const { startSupervisor } = await import("../supervisor/supervisor.ts");
    this.#assertOpen();
    const listener = await this.channel.call("supervise");
    if (listener === undefined) return undefined;
    // The cell still answers, so it can end its commands and restore the control files before it is replaced.
    return await startSupervisor(listener, this.confinement, this.#gateway?.routes ?? [], (error) => {
      this.hasLostSupervisor = true;
      this.#options.warn(`The sandbox's supervisor failed, and its commands will be ended: ${error.message}`);
    });
  }

  async search({ args, cwd, ...listeners }: Parameters<NonNullable<FileSystem["ripgrep"]>>[0]): Promise<ProcessResult> {
    const request = { argv: [this.confinement.ripgrep, ...args], cwd, env: {}, streamsStdout: true };
    for (let attempt = 1;; attempt++) {
      this.#assertOpen();
      try {
        return await this.#jobs.run((job) => this.channel.call("search", { ...request, job }), listeners);
      } catch (error) {
        if (error instanceof Deno.errors.PermissionDenied && /spawn/.test(error.message)) {
          throw new Deno.errors.NotSupported(`ripgrep cannot run from the temp folder (${error.message}). Set TMPDIR.`);
        }
        // Just after unpacking, a child that another thread was starting may still hold the file open for writing.
        if (attempt === 20 || !/text file busy/i.test(messageOf(error))) throw error;
        await delay(5);
      }
    }
  }

  async run(request: ShellRequest): Promise<ProcessResult> {
    const { timeoutMs, idleTimeoutMs, maxOutputBytes, onOutput, signal } = request;
    const limits = { timeoutMs, idleTimeoutMs, maxOutputBytes };
    const isInspectionCommand = this.confinement.mode !== "full-access" &&
      isInspection(await parseCommandLine(request.command), this.#options.addedVariables?.names);
    const plain = this.#prepareLaunch(request, isInspectionCommand);
    const seesRealHome = isInspectionCommand && !this.#options.forOperator;
    const prepared = seesRealHome ? undefined : await this.#toolchains.prepare(request.command, plain, signal);
    const kept = this.#options.keepsProcesses && { ...launchToKeep(plain), isKept: true, drainMs: RELAY_DRAIN_MS };
    const launch = { ...prepared?.launch ?? plain, ...kept, ...limits, setsid: this.#setsid, showsOutput: !!onOutput };
    this.#assertOpen();
    const start = (job: number) => this.channel.call("runCommand", { ...launch, job }, isInspectionCommand);
    const { changed, ...result } = await this.watch.follow(() => this.#jobs.run(start, { onOutput, signal }))
      .finally(prepared?.finish);
    const restored = this.watch.report(changed);
    const { environment, settings, warn } = this.#options;
    const causes = result.exitCode === 0 && isInspectionCommand
      ? []
      : failureNotes(request.command, result, this.confinement, withheldNames(environment, settings));
    for (const { forOperator, topic } of causes) warn(forOperator, topic);
    const notes = [...new Set(causes.map(({ forModel }) => forModel)), ...restored];
    if (seesRealHome) notes.push(...homeNotes(request.command, result, this.confinement));
    return notes.length > 0 ? { ...result, notes } : result;
  }

  async runProgram({ argv, cwd, env, input, timeoutMs, onStdout, signal }: ProgramRequest): Promise<ProcessResult> {
    const launch = this.#prepareLaunch({ command: argv, cwd, env }, false);
    const request = { ...launch, input, timeoutMs, setsid: this.#setsid, streamsStdout: !!onStdout };
    this.#assertOpen();
    return await this.watch.follow(() =>
      this.#jobs.run((job) => this.channel.call("runCommand", { ...request, job }, false), { onStdout, signal })
    );
  }

  async runBackground(request: ShellRequest): Promise<BackgroundCommand> {
    const { command, signal } = request;
    const isKept = this.#options.keepsProcesses;
    const { launch } = await this.#toolchains.prepare(command, this.#prepareLaunch(request, false), signal);
    signal?.throwIfAborted();
    this.#assertOpen();
    const start = () => this.channel.call("startCommand", isKept ? launchToKeep(launch) : launch, isKept);
    return { ...await this.watch.follow(start), ...isKept && { isKept } };
  }

  async endProcesses(): Promise<void> {
    if (this.watch.sawCommands || this.#jobs.size > 0) await this.watch.endProcesses();
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.watch.stop();
    this.#jobs.abortAll();
    // The cell handles calls in order, so after this one, earlier writes are done and earlier commands have started.
    if (this.channel.isBusy) await this.channel.call("ownProcesses", []).catch(() => {});
    await this.endProcesses();
    if (!this.broken) await this.watch.restoreControlFiles();
    // If the cell cannot do it, the holder still ends when its stdin closes with the Worker.
    if (this.#hasHolder) await this.channel.call("stopHolder").catch(() => {});
    this.channel.close(new Error(CLOSED));
    await this.#worker.terminate();
    this.watch.forget();
    await (await this.#supervisor?.catch(() => undefined))?.stop();
    await this.#gateway?.close();
  }

  #prepareLaunch(
    { command, cwd, env }: Pick<ShellRequest, "cwd" | "env"> & { command: string | readonly string[] },
    isInspectionCommand: boolean,
  ): Launch {
    const { confinement, environment, settings, inspectsOnly } = this.#options;
    const variables = this.#environments.get(isInspectionCommand) ??
      commandEnvironment(environment, confinement, settings, inspectsOnly || isInspectionCommand);
    this.#environments.set(isInspectionCommand, variables);
    const launcher = BACKENDS[confinement.backend.name].launcher?.(confinement) ?? [];
    const argv = [...launcher, ...typeof command === "string" ? shellArgv(command, variables) : command];
    return {
      argv,
      cwd,
      env: { ...variables, ...this.#gateway?.variables, ...this.#options.addedVariables?.resolve(variables), ...env },
    };
  }

  #assertOpen(): void {
    if (this.#closing) throw new Error(CLOSED);
  }
}
