import { stripEscapeSequences } from "../../base/text.ts";
import { delay } from "../../base/time.ts";
import type { JobStatus } from "../../core/ports/capabilities.ts";
import type { ToolContext, ToolOutput } from "../../core/tool.ts";
import { OutputCapture } from "../../os/process/output_capture.ts";
import type { BackgroundJobs, WaitArguments } from "../built_in.ts";
import { describeExit, formatOutput, MAX_STREAM_BYTES, timeoutSeconds } from "./command.ts";

const POLL_MS = 100;
/** Covers the colour codes in a text that is waited for, where two reads of the log split it. */
const OVERLAP_CHARS = 200;

/** Waits until a background job ends, prints a text or runs out of time, and gives the output that is new. */
export async function waitForJob(args: WaitArguments, jobs: BackgroundJobs, context: ToolContext): Promise<ToolOutput> {
  const { pid, until } = args;
  const job = jobs.get(pid);
  if (!job) {
    const known = jobs.size > 0 ? `The jobs are: ${[...jobs.keys()].join(", ")}` : "Start one with is_background";
    throw new Error(`There is no background job ${pid}. ${known}.`);
  }
  const seconds = timeoutSeconds(args.timeout);
  const deadline = performance.now() + seconds * 1000;
  const capture = new OutputCapture(MAX_STREAM_BYTES);
  const decoder = new TextDecoder();
  let recent = "";

  function result(state: string, traits: Partial<ToolOutput>): ToolOutput {
    return { text: `${formatOutput("OUTPUT", capture.result()) ?? "No new output."}\n\n${state}`, ...traits };
  }

  while (true) {
    // The status is read first, so that the output of a job that has ended is whole.
    const status: JobStatus = await context.shell.jobStatus?.(pid) ?? "running";
    const bytes = await readNewOutput(job, context);
    capture.add(bytes);
    if (status === "gone") return result("The job was ended.", { failed: true });
    if (status !== "running") {
      const failed = status.exitCode !== 0;
      return result(`The job has ended. ${describeExit(status)}`, { failed, isLog: !failed });
    }
    if (until) {
      recent = recent.slice(-until.length - OVERLAP_CHARS) + decoder.decode(bytes, { stream: true });
      if (stripEscapeSequences(recent).includes(until)) return result("The job is still running.", { isLog: true });
    }
    const leftMs = deadline - performance.now();
    if (leftMs <= 0) {
      const state = context.shell.jobStatus ? "is still running" : "may still be running";
      return result(`The job ${state} after ${seconds} s.`, { isLog: true, waited: true });
    }
    await delay(Math.min(POLL_MS, leftMs), context.signal);
  }
}

async function readNewOutput(
  job: { logPath?: string; shownBytes: number },
  { files }: ToolContext,
): Promise<Uint8Array> {
  const info = job.logPath && await files.stat(job.logPath);
  if (!job.logPath || !info || info.size === job.shownBytes) return new Uint8Array();
  // A log that grows too long is started anew.
  const offset = info.size < job.shownBytes ? 0 : job.shownBytes;
  const bytes = await files.readBytes(job.logPath, { offset, length: info.size - offset });
  job.shownBytes = offset + bytes.length;
  return bytes;
}
