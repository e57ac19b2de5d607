// What `publish` and `event` share.
import type { Environment } from "../base/json.ts";
import { connect } from "../forge/connect.ts";
import { readTrigger } from "../forge/event/trigger.ts";
import { findTarget, type TargetFlags } from "../forge/target.ts";
import { createHttp } from "../net/http.ts";
import { interruption } from "../os/process/signals.ts";
import { UsageError } from "../views/arguments.ts";

/** The forge, the event and the number that the flags and the CI name. */
export function openForge(flags: TargetFlags & { number?: string }, environment: Environment) {
  if (flags.number !== undefined && !/^[#!]?[1-9]\d{0,14}$/.test(flags.number)) {
    throw new UsageError(`--number takes the number of an issue or a pull request, not "${flags.number}"`);
  }
  const number = flags.number === undefined ? undefined : Number(flags.number.replace(/^[#!]/, ""));
  const target = findTarget(flags, environment);
  const trigger = readTrigger(target, environment);
  const http = createHttp({ environment });
  const stop = interruption();
  return {
    target,
    trigger,
    number,
    forge: connect(target, http, stop.signal),
    signal: stop.signal,
    [Symbol.dispose]() {
      stop[Symbol.dispose]();
      http.close();
    },
  };
}
