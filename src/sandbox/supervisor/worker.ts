// The supervisor: a Worker that makes the calls which the commands' seccomp filter hands over, if they are allowed.
// It is bundled alone. The host's thread starts it, so that neither that filter nor Landlock applies to it.
import { type Kernel, openKernel, type SystemCall, systemCallNumber } from "../../os/system_calls.ts";
import { dropCapabilities } from "../linux/capabilities.ts";
import { ENOSYS } from "../linux/constants.ts";
import { attributeHandlers } from "./attributes.ts";
import { Call } from "./call.ts";
import { type Answer, ANSWERED, CallFailure, Listener } from "./listener.ts";
import { poller, POLLIN } from "./poll.ts";
import { Sockets } from "./sockets.ts";
import type { SupervisorReport, SupervisorTask } from "./task.ts";

type Handler = (call: Call) => Answer;

const RETRY_INTERVAL_MS = 5;

// Each call leaves a little garbage, which would spread over the program's large young generation and take 16 MB.
const CALLS_BETWEEN_COLLECTIONS = 256;
const { gc } = globalThis as { gc?: (options: { type: "minor" }) => void };

const host = self as unknown as Worker;
const report = (message: SupervisorReport) => host.postMessage(message);

// Any error but a `CallFailure` ends the Worker. The host then closes the listener, and the commands' calls fail.
host.onmessage = ({ data: task }: MessageEvent<SupervisorTask>) => {
  supervise(task);
  report("stopped");
};

function supervise(task: SupervisorTask): void {
  using kernel = openKernel();
  // It acts for the commands, so it must be able to do no more than they can.
  dropCapabilities(kernel);
  const listener = new Listener(kernel, task.listener);
  using sockets = new Sockets(kernel, listener, task);
  const { socket, bind, listen, connect } = sockets;
  const handlers = byNumber({ ...attributeHandlers(kernel, task), socket, bind, listen, connect });
  const poll = poller(kernel, [task.listener, task.stopSignal], POLLIN);
  report("serving");

  for (let round = 1, retryAt = 0;; round++) {
    if (round % CALLS_BETWEEN_COLLECTIONS === 0) gc?.({ type: "minor" });
    const [calls = 0, stop] = poll(sockets.hasUnfinished ? RETRY_INTERVAL_MS : undefined);
    if (stop) return;
    if (calls & POLLIN) serveNext(kernel, listener, handlers);
    // Any other event means that the last thread with the filter has ended.
    else if (calls) return;
    if (sockets.hasUnfinished && performance.now() >= retryAt) {
      sockets.advanceUnfinished();
      retryAt = performance.now() + RETRY_INTERVAL_MS;
    }
  }
}

function serveNext(kernel: Kernel, listener: Listener, handlers: Map<number | undefined, Handler>): void {
  const notification = listener.receive();
  if (!notification) return;
  using call = new Call(kernel, listener, notification);
  try {
    const answer = handlers.get(notification.number)?.(call) ?? -ENOSYS;
    if (answer !== ANSWERED) listener.answer(call.id, answer);
  } catch (thrown) {
    if (!(thrown instanceof CallFailure)) throw thrown;
    listener.answer(call.id, -thrown.errno);
  }
}

function byNumber(handlers: Partial<Record<SystemCall, Handler>>): Map<number | undefined, Handler> {
  return new Map(
    Object.entries(handlers).map(([name, handler]) => [systemCallNumber(name as SystemCall, Deno.build.arch), handler]),
  );
}
