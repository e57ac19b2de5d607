// The host's side of one supervisor: its Worker, and the descriptors that have to outlast that.
import { supervisorWorkerUrl } from "../../libs/assets.ts";
import { O_CLOEXEC, openKernel } from "../../os/system_calls.ts";
import { WORKER_START_TIMEOUT_MS } from "../liveness.ts";
import type { Confinement } from "../plan/confinement.ts";
import type { Route, SupervisorReport, SupervisorTask } from "./task.ts";

export type Supervisor = { stop(): Promise<void> };

/**
 * Resolves once calls are being served. It takes over the listener and closes it whatever happens, after which the
 * calls that it would report fail. `onFailure` is called if the supervisor dies after it has started.
 */
export async function startSupervisor(
  listener: number,
  { writable, sharedMemory, backend, unixSockets }: Confinement,
  routes: readonly Route[],
  onFailure: (error: Error) => void,
): Promise<Supervisor> {
  const kernel = openKernel();
  const stopSignal = kernel.call("eventfd2", 0, O_CLOEXEC);
  const serving = Promise.withResolvers<void>();
  const stopped = Promise.withResolvers<void>();
  const timeout = setTimeout(() => stopped.reject(new Error("it never answered")), WORKER_START_TIMEOUT_MS);
  let worker: Worker | undefined;
  let hasEnded = false;
  const ended = stopped.promise.finally(() => {
    hasEnded = true;
    worker?.terminate();
    for (const descriptor of [listener, stopSignal]) kernel.call("close", descriptor);
    kernel[Symbol.dispose]();
  });

  try {
    if (stopSignal < 0) throw new Error("the kernel refused eventfd2");
    worker = new Worker(supervisorWorkerUrl, { type: "module", deno: { permissions: { ffi: true } } });
    worker.onerror = (event) => {
      event.preventDefault();
      stopped.reject(new Error(event.message));
    };
    worker.onmessage = ({ data }: MessageEvent<SupervisorReport>) => (data === "serving" ? serving : stopped).resolve();
    const open = backend.confinesUnixSockets ? "backend" : unixSockets ? "all" : "writable";
    const task: SupervisorTask = { listener, stopSignal, writable, sharedMemory, routes, unixSockets: open };
    worker.postMessage(task);
  } catch (error) {
    stopped.reject(error);
  }
  await Promise.race([serving.promise, ended]).finally(() => clearTimeout(timeout));

  const finished = ended.catch(onFailure);
  return {
    async stop() {
      // The Worker waits in a system call, where terminating it would not reach it.
      if (!hasEnded) kernel.call("write", stopSignal, BigUint64Array.of(1n), 8);
      await finished;
    },
  };
}
