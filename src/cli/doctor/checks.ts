import { resolve } from "node:path";
import type { JsonObject } from "../../base/json.ts";
import { terminalSafe } from "../../base/text.ts";
import {
  buildConfiguration,
  type Configuration,
  type LoadedVariables,
  loadVariables,
} from "../../config/configuration.ts";
import { MANAGED_POLICY_PATH, type ManagedPolicy, readManagedPolicy } from "../../config/managed.ts";
import { messageOf } from "../../core/errors.ts";
import { Agentao } from "../../host/agentao.ts";
import type { AgentaoOptions } from "../../host/options.ts";
import { createRedactor } from "../../policy/secrets/redactor.ts";
import { maskStrings } from "../../views/log_safe.ts";
import { CWD_FLAG, type Invocation, JSON_FLAG, TRUST_FLAG } from "../command.ts";

/** The input of a section's checks. A warning from loading configuration becomes a finding of the current section. */
export type CheckContext = LoadedVariables & {
  managed?: ManagedPolicy;
  pluginDirectories: readonly string[];
  findings: Findings;
};

export type Section = (input: CheckContext) => JsonObject | Promise<JsonObject>;

export const CHECK_FLAGS = { ...JSON_FLAG, ...CWD_FLAG, ...TRUST_FLAG } as const;

/** Runs each section, also after another has failed, prints the report and gives the exit code. Writes no file. */
export async function runChecks(
  { flags, environment, processDirectory, pluginDirectories, stdout }: Invocation<typeof CHECK_FLAGS>,
  checks: Readonly<Record<string, Section>>,
  asText: (report: Report) => string,
): Promise<number> {
  const found: Finding[] = [];
  const sections: Record<string, JsonObject> = {};
  const managed = await new Findings("managed", found)
    .attempt(() => readManagedPolicy(MANAGED_POLICY_PATH), MANAGED_POLICY_PATH);
  let findings = new Findings("environment", found);
  const variables = await findings.attempt(() =>
    loadVariables({
      workingDirectory: resolve(processDirectory, flags.cwd ?? "."),
      environment,
      trustProject: flags["trust-project"],
      warn: (message) => findings.warn(message),
    })
  );
  if (variables) {
    for (const [name, check] of Object.entries(checks)) {
      findings = new Findings(name, found);
      const facts = await findings.attempt(() => check({ ...variables, managed, pluginDirectories, findings }));
      sections[name] = facts ?? { status: "failed" };
    }
  }
  const ok = found.every(({ level }) => level !== "error");
  const report = maskStrings({ ok, sections, findings: found }, createRedactor(variables?.secrets));
  if (flags.json) stdout.json(report);
  else stdout.line(terminalSafe(asText(report)));
  return ok ? 0 : 1;
}

/**
 * Builds an agent for a check, from those configuration files that could be read. It loads no plugin, MCP server or
 * memory, exports no trace and stores nothing.
 */
export function isolatedAgent(
  input: CheckContext,
  files: Partial<Pick<Configuration, "ruleSets" | "settings">>,
  options: Partial<AgentaoOptions>,
): Agentao {
  const { ruleSets = [], settings = { enableBuiltinAgents: false } } = files;
  const configuration = buildConfiguration(input, { managed: input.managed, ruleSets, settings });
  const { workingDirectory, environment } = configuration;
  // A managed ceiling on cost requires prices, which normally come from a spec.
  const pricing = { input: 0, output: 0 };
  return new Agentao(
    { workingDirectory, projectInstructions: "", replay: false, pricing, ...options },
    { ...configuration, isolated: true, environment: { ...environment, OTEL_SDK_DISABLED: "true" } },
  );
}

export type Finding = { level: "info" | "warning" | "error"; area: string; message: string; source?: string };
export type Report = { ok: boolean; sections: Record<string, JsonObject>; findings: Finding[] };

/** Collects the findings of one section. */
export class Findings {
  constructor(private readonly area: string, private readonly all: Finding[]) {}

  add(level: Finding["level"], message: string, source?: string): void {
    // Two sections may read the same file.
    if (this.all.some((finding) => finding.message === message)) return;
    this.all.push({ level, area: this.area, message, source });
  }

  readonly warn = (message: string): void => this.add("warning", message);

  /** The result of `check`. What it throws becomes an error finding. */
  async attempt<T>(check: () => T | Promise<T>, source?: string): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      this.add("error", messageOf(error), source);
    }
  }
}
