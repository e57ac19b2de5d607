import { join } from "node:path";
import { delay, settlesWithin } from "../../base/time.ts";
import type { JobStatus, ProcessResult } from "../../core/ports/capabilities.ts";
import { writeAll } from "../../os/file_writes.ts";
import { type Launch, type ProcessRequest, runProcess, startProcess } from "../../os/process/process.ts";
import type { Channel } from "../channel.ts";
import type { Confinement } from "../plan/confinement.ts";
import type { GuardState } from "./control_files.ts";

/** What the cell may ask of the host, which keeps the process groups because they outlive a Worker. */
export type HostMethods = {
  adoptGroup(leader: number): void;
  releaseGroup(leader: number): void;
  endGroup(leader: number): Promise<void>;
  recordGuard(state: GuardState | undefined): void;
  askOtherCellForMarkers(): Promise<string[] | undefined> | undefined;
  showOutput(job: number, text: string, stream: "stdout" | "stderr"): void;
  takeStdout(job: number, chunk: Uint8Array): void;
  mapIds(pid: number): void;
};

/** A program to run until it exits. `job` is its id in later messages. */
export type Job =
  & Launch
  & Pick<ProcessRequest, "input" | "timeoutMs" | "idleTimeoutMs" | "maxOutputBytes" | "drainMs">
  & {
    job: number;
    /** What the program leaves running is not ended with the sandbox. */
    isKept?: boolean;
    showsOutput?: boolean;
    streamsStdout?: boolean;
  };

const MAX_LOG_BYTES = 16 << 20;
/** How long an ended job's output may take to reach its log. Its children may keep the pipes open for good. */
const DRAIN_MS = 200;

export function cellCommands(host: Channel<HostMethods>, { mode, tempDirectory }: Confinement) {
  const running = new Map<number, AbortController>();
  const backgroundJobs = new Map<number, JobStatus>();
  const groupOwner = {
    adopt: (leader: number) => host.notify("adoptGroup", leader),
    end: (leader: number) => host.call("endGroup", leader),
  };

  /** Asking first keeps Deno from prompting on the terminal of a program that embeds us. */
  function checkAllowed([command]: readonly string[]) {
    if (Deno.permissions.querySync({ name: "run", command }).state === "granted") return;
    throw new Deno.errors.NotCapable(`The sandbox may not start ${command}: no rule allows commands in ${mode} mode`);
  }

  return {
    /** `prepare` runs first, and the job can already be aborted meanwhile. */
    async run(
      { job, isKept, showsOutput, streamsStdout, ...request }: Job,
      prepare?: () => unknown,
    ): Promise<ProcessResult> {
      checkAllowed(request.argv);
      const controller = new AbortController();
      running.set(job, controller);
      let leader: number | undefined;
      try {
        await prepare?.();
        const result = await runProcess({
          ...request,
          groupOwner: { ...groupOwner, adopt: (pid) => groupOwner.adopt(leader = pid) },
          signal: controller.signal,
          onOutput: showsOutput ? (text, stream) => host.notify("showOutput", job, text, stream) : undefined,
          // Waiting for the host to take each chunk keeps a fast search from piling up in the message queue.
          onStdout: streamsStdout ? (chunk) => host.call("takeStdout", job, chunk.slice()) : undefined,
        });
        if (isKept && leader !== undefined) host.notify("releaseGroup", leader);
        return result;
      } finally {
        running.delete(job);
      }
    },

    abort: (job: number) => running.get(job)?.abort(),

    jobStatus: (pid: number): JobStatus => backgroundJobs.get(pid) ?? "gone",

    startInBackground(launch: Launch, isKept: boolean): { pid: number; logPath: string } {
      checkAllowed(launch.argv);
      const { pid, stdin, stdout, stderr, exited } = startProcess(launch);
      if (!isKept) groupOwner.adopt(pid);
      stdin.close();
      const logPath = join(tempDirectory, `background-${pid}-${crypto.randomUUID().slice(-4)}.log`);
      const log = Deno.openSync(logPath, { createNew: true, append: true });
      async function copy(stream: ReadableStream<Uint8Array>) {
        for await (const chunk of stream) {
          writeAll(log, chunk);
          if (log.statSync().size < MAX_LOG_BYTES) continue;
          log.truncateSync();
          writeAll(log, new TextEncoder().encode(`[The log passed ${MAX_LOG_BYTES >> 20} MB and was started anew.]\n`));
          await delay(1_000);
        }
      }
      const logged = Promise.allSettled([copy(stdout), copy(stderr)]).then(() => log.close());
      backgroundJobs.set(pid, "running");
      exited.then(async (exit) => {
        await settlesWithin(logged, DRAIN_MS);
        backgroundJobs.set(pid, exit);
      });
      return { pid, logPath };
    },
  };
}
