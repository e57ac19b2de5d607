import { AgentaoError } from "../../core/errors.ts";

const SIGNALS: readonly Deno.Signal[] = Deno.build.os === "windows"
  ? ["SIGINT", "SIGBREAK"]
  : ["SIGINT", "SIGTERM", "SIGHUP"];

/** Aborts when the process is asked to stop, so that the work can end in order and report. */
export function interruption(): AbortController & Disposable {
  const controller = new AbortController();
  const listeners = SIGNALS.map((name) => {
    const listener = () =>
      controller.abort(new AgentaoError({ type: "interrupted", message: `Interrupted by ${name}` }));
    Deno.addSignalListener(name, listener);
    return () => Deno.removeSignalListener(name, listener);
  });
  return Object.assign(controller, { [Symbol.dispose]: () => listeners.forEach((remove) => remove()) });
}
