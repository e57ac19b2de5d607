// The cell: the Worker in which file and process operations run. It is bundled alone, and has to stay small.
import { openFolderReader } from "../../os/folder_reader.ts";
import type { Launch } from "../../os/process/process.ts";
import type { ProcessFilter } from "../backends/backend.ts";
import { Channel } from "../channel.ts";
import { lockThread, type NamespaceContents, prepareSupervision } from "../linux/lock.ts";
import { holdLivenessLock } from "../liveness.ts";
import { type Confinement, isSupervised } from "../plan/confinement.ts";
import { cellCommands, type HostMethods, type Job } from "./commands.ts";
import { ControlFiles } from "./control_files.ts";
import { cellFiles } from "./files.ts";
import { type Holder, type HolderLaunch, startHolder } from "./holder.ts";
import { MarkerSearch } from "./marker_search.ts";
import { moveEntries } from "./move_entries.ts";

export type CellMethods = { lock: typeof lock } & ReturnType<typeof lockedMethods>;

// Stack traces never leave the cell, and capturing one is most of the cost of a failed file lookup.
Error.stackTraceLimit = 0;

let livenessLock: Deno.FsFile | undefined;
let markerSearch: MarkerSearch | undefined;
let methods: Partial<CellMethods> = { lock };
const host = new Channel<HostMethods>(self as unknown as Worker, () => methods);

/** Until this has succeeded, the cell can do nothing else. */
function lock(
  confinement: Confinement,
  livenessFile: string,
  contents: NamespaceContents,
  holderLaunch?: HolderLaunch,
) {
  livenessLock = holdLivenessLock(livenessFile);
  let holder: Holder | undefined;
  // The holder has to reach the proxy's Unix socket, which the seccomp filter may close to commands.
  const beforeSeccomp = () => holder = holderLaunch && startHolder(holderLaunch, (pid) => host.call("mapIds", pid));
  const processFilter = confinement.systemCalls ? lockThread(confinement, contents, beforeSeccomp) : undefined;
  const installSupervision = isSupervised(confinement) ? prepareSupervision(confinement) : undefined;
  const needsGuard = confinement.mode === "workspace-write" && confinement.runsCommands;
  markerSearch = needsGuard ? new MarkerSearch(confinement.workspace, openFolderReader()) : undefined;
  const controlFiles = markerSearch &&
    new ControlFiles(confinement, (state) => host.call("recordGuard", state), search);
  Deno.permissions.revokeSync({ name: "ffi" });
  methods = lockedMethods(confinement, controlFiles, holder, processFilter, installSupervision);
  return { holdsLivenessLock: livenessLock !== undefined };
}

/** A cell that has searched before lists only the folders that have changed since, so another's search is preferred. */
async function search(found: (marker: string) => void): Promise<void> {
  const markers = await host.call("askOtherCellForMarkers").catch(() => undefined);
  if (markers) markers.forEach(found);
  else await markerSearch!.run(found);
}

/** Undefined if this cell guards no control files. */
async function findMarkers(): Promise<string[] | undefined> {
  const markers: string[] = [];
  await markerSearch?.run((marker) => markers.push(marker));
  return markerSearch && markers;
}

function lockedMethods(
  confinement: Confinement,
  controlFiles?: ControlFiles,
  holder?: Holder,
  processFilter?: ProcessFilter,
  installSupervision?: () => number,
) {
  const commands = cellCommands(host, confinement);
  let listener: number | undefined;
  function confined<T extends Launch>(launch: T): T {
    if (installSupervision && listener === undefined) throw new Error("No command may start before the supervisor");
    return { ...launch, argv: [...holder?.launcher ?? [], ...launch.argv] };
  }
  return {
    ...cellFiles(confinement),
    moveEntries,
    /** Hands this thread's calls, and those of later commands, to whoever serves the listener that it returns. */
    supervise: () => listener ??= installSupervision?.(),
    networkReady: () => holder?.ready(),
    stopHolder: () => holder?.stop(),
    search: (job: Job) => commands.run(job),
    async runCommand(job: Job, isInspectionCommand: boolean) {
      const result = await commands.run(confined(job), () => controlFiles?.beforeCommand(isInspectionCommand));
      return { ...result, changed: controlFiles?.afterCommand(false) ?? [] };
    },
    async startCommand(launch: Launch, isKept: boolean) {
      await controlFiles?.beforeCommand();
      return commands.startInBackground(confined(launch), isKept);
    },
    abort: commands.abort,
    jobStatus: commands.jobStatus,
    /** Which of these processes come from commands. Empty if the back end cannot tell. */
    ownProcesses: (pids: number[]) => processFilter?.(pids).filter((pid) => pid !== holder?.pid) ?? [],
    findMarkers,
    surveyControlFiles: () => controlFiles?.survey(),
    checkControlFiles: (quiet: boolean) => controlFiles?.afterCommand(quiet) ?? [],
    beforeHostChange: () => controlFiles?.beforeHostChange() ?? [],
    afterHostChange: (paths: readonly string[]) => controlFiles?.afterHostChange(paths),
    finishControlFiles: (quiet: boolean) => controlFiles?.finish(quiet) ?? [],
  };
}
