// The host's side of one supervisor: its Worker, and the descriptors that have to outlast that.
import { join } from "node:path";
import { supervisorWorkerUrl } from "../../libs/assets.ts";
import { O_CLOEXEC, openKernel } from "../../os/system_calls.ts";
import { isLivenessLockReleased } from "../liveness.ts";
import type { Confinement } from "../plan/confinement.ts";
import type { Route, SupervisorReport, SupervisorTask } from "./task.ts";

const PERMISSIONS = {
  read: true,
  ffi: true,
  write: false,
  run: false,
  net: false,
  env: false,
  sys: false,
  import: false,
};
const LIVENESS_CHECK_INTERVAL_MS = 500;

export class Supervisor {
  /** Resolves when calls are being served, and rejects if they cannot be. */
  readonly serving: Promise<void>;
  readonly #kernel = openKernel();
  readonly #worker: Worker;
  readonly #ended = Promise.withResolvers<void>();
  readonly #task: SupervisorTask;
  #livenessTimer?: ReturnType<typeof setInterval>;
  #hasEnded = false;

  /** Takes over the listener, and closes it whatever happens. From then on, the calls that it would report fail. */
  constructor(listener: number, confinement: Confinement, routes: readonly Route[], onFailure: (error: Error) => void) {
    const { writable, sharedMemory, backend, unixSockets, privateFolder } = confinement;
    const started = Promise.withResolvers<void>();
    this.serving = started.promise;
    const livenessFile = join(privateFolder, `${crypto.randomUUID()}.lock`);
    this.#task = {
      listener,
      stopSignal: this.#kernel.call("eventfd2", 0, O_CLOEXEC),
      livenessFile,
      writable,
      sharedMemory,
      routes,
      unixSockets: backend.confinesUnixSockets ? "backend" : unixSockets ? "all" : "writable",
    };
    try {
      if (this.#task.stopSignal < 0) throw new Error("the kernel refused eventfd2");
      Deno.writeFileSync(livenessFile, new Uint8Array());
      this.#worker = new Worker(supervisorWorkerUrl, { type: "module", deno: { permissions: PERMISSIONS } });
    } catch (error) {
      this.#closeDescriptors();
      throw error;
    }

    let hasServed = false;
    const fail = (reason: string) => {
      if (this.#hasEnded) return;
      const error = new Error(reason);
      this.#end();
      if (hasServed) onFailure(error);
      else started.reject(error);
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      fail(event.message);
    };
    this.#worker.onmessage = ({ data: report }: MessageEvent<SupervisorReport>) => {
      if (report.state === "stopped") return this.#end();
      hasServed = true;
      started.resolve();
      if (!report.holdsLivenessLock || this.#hasEnded) return;
      const check = () => isLivenessLockReleased(livenessFile) && fail("it ended unexpectedly");
      this.#livenessTimer = setInterval(check, LIVENESS_CHECK_INTERVAL_MS);
    };
    this.#worker.postMessage(this.#task);
  }

  async stop(): Promise<void> {
    // The Worker waits in a system call, where terminating it would not reach it.
    if (!this.#hasEnded) this.#kernel.call("write", this.#task.stopSignal, BigUint64Array.of(1n), 8);
    await this.#ended.promise;
  }

  #end(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearInterval(this.#livenessTimer);
    this.#worker.terminate();
    this.#closeDescriptors();
    this.#ended.resolve();
  }

  #closeDescriptors(): void {
    for (const descriptor of [this.#task.listener, this.#task.stopSignal]) this.#kernel.call("close", descriptor);
    this.#kernel[Symbol.dispose]();
  }
}
