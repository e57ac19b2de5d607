import { resolve } from "node:path";
import { type Environment, jsonLine } from "../base/json.ts";
import { once } from "../base/once.ts";
import { absolutePath } from "../base/paths.ts";
import { Warnings } from "../base/warnings.ts";
import { type Configuration, requireModelSettings } from "../config/configuration.ts";
import { limitBudget } from "../config/managed.ts";
import { findHome, resolveWorkingDirectory } from "../config/places.ts";
import { toPricing } from "../config/schemas.ts";
import { Budget } from "../core/budget.ts";
import { ContextWindow } from "../core/context/context_window.ts";
import { invalidInput, messageOf } from "../core/errors.ts";
import { type EventListener, EventStream } from "../core/event_stream.ts";
import { OWNER_ONLY_FILE } from "../os/file_writes.ts";
import { createRedactor } from "../policy/secrets/redactor.ts";
import { ModelChoice } from "./models.ts";
import { checkOptions } from "./option_check.ts";
import type { AgentaoOptions } from "./options.ts";
import { ToolRegistry } from "./tool_registry.ts";

/** An agent's options, checked and turned into the objects that need nothing from the machine. */
export type ResolvedOptions = ReturnType<typeof resolveOptions>;

/** Throws for any option that cannot be used. It looks at nothing but the working directory and the log file. */
export function resolveOptions(options: AgentaoOptions, configuration: Configuration | undefined) {
  checkOptions(options);
  const environment = once(() => configuration?.environment ?? options.environment ?? Deno.env.toObject());
  const workingDirectory = configuration?.workingDirectory ?? findWorkingDirectory(options, environment);
  const warnings = configuration?.warnings ?? new Warnings();
  const redactor = createRedactor();
  const events = new EventStream(redactor);
  const log = logListener(options);
  if (log) events.subscribe(log);

  const managed = configuration?.managed;
  const pricing = managed?.pricing ? toPricing(managed.pricing) : options.pricing;
  const limits = limitBudget(managed, options.budget ?? {}, warnings.add);
  if (limits.costUsd !== undefined && !pricing && options.llmClient && !options.llmClient.listPrices) {
    throw invalidInput("A budget in USD needs pricing");
  }

  const complete = configuration?.modelSettings ?? requireModelSettings;
  return {
    options: { ...options },
    workingDirectory,
    /** The operator's variables. Unless they were given, the first call reads the process's. */
    environment,
    warnings,
    redactor,
    events,
    models: new ModelChoice(options, { complete, environment, redactor }),
    registry: new ToolRegistry(options, warnings.add),
    /** What one turn may spend, after the managed policy's ceilings. */
    limits,
    /** Counts all that the agent has spent. */
    spending: new Budget(pricing),
    window: new ContextWindow(options.maxContextTokens ?? configuration?.contextTokens),
  };
}

function findWorkingDirectory(
  { workingDirectory, filesystem }: AgentaoOptions,
  environment: () => Environment,
): string {
  if (typeof workingDirectory !== "string" || !workingDirectory) throw invalidInput("workingDirectory is required");
  const absolute = workingDirectory.startsWith("~")
    ? absolutePath(workingDirectory, { workingDirectory: ".", home: findHome(environment()) })
    : resolve(workingDirectory);
  return filesystem ? absolute : resolveWorkingDirectory(absolute);
}

/** A listener that logs as the host asked, if it did. The file is opened for each line, so nothing is left to close. */
function logListener({ logger, logFile }: AgentaoOptions): EventListener | undefined {
  if (!logger && logFile === undefined) return undefined;
  const append = (text: string) =>
    logFile && Deno.writeTextFileSync(logFile, text, { append: true, mode: OWNER_ONLY_FILE });
  try {
    append("");
  } catch (cause) {
    throw invalidInput(`The log file ${logFile} cannot be written: ${messageOf(cause)}`, { cause });
  }
  return (event) => {
    if ("chunk" in event) return;
    const line = jsonLine(event);
    append(`${line}\n`);
    if (event.type === "warning") logger?.warn(event.message);
    else logger?.debug(line);
  };
}
