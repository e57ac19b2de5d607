import { resolve } from "node:path";
import type { JsonObject } from "../../base/json.ts";
import { loadVariables, type Variables } from "../../config/configuration.ts";
import { MANAGED_POLICY_PATH, type ManagedPolicy, readManagedPolicy } from "../../config/managed.ts";
import type { Redactor } from "../../core/ports/permissions.ts";
import { createRedactor } from "../../policy/secrets/redactor.ts";
import { CWD_FLAG, type Invocation, JSON_FLAG, TRUST_FLAG } from "../command.ts";
import { type Finding, Notes, printReport } from "./report.ts";

/** What a section looks at. Warnings from `surroundings` become findings of the section at hand. */
export type Examination = Variables & {
  managed?: ManagedPolicy;
  pluginDirectories: readonly string[];
  redactor: Redactor;
  notes: Notes;
};

export type Section = (examination: Examination) => JsonObject | Promise<JsonObject>;

export const EXAMINATION_FLAGS = { ...JSON_FLAG, ...CWD_FLAG, ...TRUST_FLAG } as const;

/** Runs each section, also after another has failed, prints the report and gives the exit code. Writes no file. */
export async function examine(
  { flags, environment, processDirectory, pluginDirectories, stdout }: Invocation<typeof EXAMINATION_FLAGS>,
  checks: Readonly<Record<string, Section>>,
): Promise<number> {
  const findings: Finding[] = [];
  const sections: Record<string, JsonObject> = {};
  const managed = await new Notes("managed", findings)
    .attempt(() => readManagedPolicy(MANAGED_POLICY_PATH), MANAGED_POLICY_PATH);
  let notes = new Notes("environment", findings);
  const variables = await notes.attempt(() =>
    loadVariables({
      workingDirectory: resolve(processDirectory, flags.cwd ?? "."),
      environment,
      trustProject: flags["trust-project"],
      warn: (message) => notes.warn(message),
    })
  );
  const redactor = createRedactor(variables?.secrets);
  if (variables) {
    for (const [name, check] of Object.entries(checks)) {
      notes = new Notes(name, findings);
      const facts = await notes.attempt(() => check({ ...variables, managed, pluginDirectories, redactor, notes }));
      sections[name] = facts ?? { status: "failed" };
    }
  }
  const ok = findings.every(({ level }) => level !== "error");
  return printReport({ ok, sections, findings }, redactor, flags.json, stdout);
}
