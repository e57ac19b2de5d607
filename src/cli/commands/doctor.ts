import type { JsonObject } from "../../base/json.ts";
import { loadSettings } from "../../config/settings.ts";
import { messageOf } from "../../core/errors.ts";
import { findProgram } from "../../os/process/process.ts";
import { probeMachine } from "../../sandbox/plan/machine.ts";
import { summarizeMachine } from "../../sandbox/report/machine_summary.ts";
import { defineCommand, NO_MODEL } from "../command.ts";
import { CHECK_FLAGS, type CheckContext, isolatedAgent, runChecks } from "../doctor/checks.ts";
import { CONFIGURATION_SECTIONS, pluginsSection } from "../doctor/file_sections.ts";
import { endpointSection, providerSection } from "../doctor/model_sections.ts";
import { detailedText, summaryText } from "../doctor/report_text.ts";

const COMMAND_TIMEOUT_MS = 10_000;

/** The programs that we use if they are there. */
function optionalProgramsSection({ context: { environment } }: CheckContext): JsonObject {
  const programs = ["git", "bash", ...Deno.build.os === "linux" ? ["unshare", "nsenter"] : []];
  const suffix = Deno.build.os === "windows" ? ".exe" : "";
  return Object.fromEntries(
    programs.map((name) => [name, Boolean(findProgram(name + suffix, environment.PATH ?? ""))]),
  );
}

/**
 * Reports what would confine a run's commands. It runs one, since a sandbox layer can be installed and still not work.
 */
async function enforcementSection(input: CheckContext): Promise<JsonObject> {
  const { context, findings } = input;
  const settings = await loadSettings(context).catch(() => undefined);
  const permissions = { allow: [{ tool: "run_shell_command" }] };
  await using agent = isolatedAgent(input, { settings }, { llmClient: NO_MODEL, permissions });
  try {
    const [report] = await agent.runCommands({ stage: "verify", commands: ["exit 0"], timeoutMs: COMMAND_TIMEOUT_MS });
    if (report!.exitCode !== 0) findings.warn(`The command "exit 0" ${report!.ending} in the sandbox`);
  } catch (error) {
    findings.warn(messageOf(error));
  }
  return await agent.enforcement();
}

/** Loads the protocol's library, which a run never does, so that a damaged installation shows here. */
async function acpSection(): Promise<JsonObject> {
  const { PROTOCOL_VERSION } = await import("../../libs/acp.ts");
  return { status: "ok", protocol_version: PROTOCOL_VERSION };
}

export default defineCommand({
  summary: "Check the configuration, the sandbox and, with --online, the model server",
  details: "Exits 1 if it finds an error, or if no model is set up. It changes nothing and never prints a key.",
  flags: {
    ...CHECK_FLAGS,
    online: { help: "Also make one small tool-calling request to the model" },
    verbose: { help: "Show every setting and file that was checked" },
  },
  run: (invocation) =>
    runChecks(invocation, {
      ...CONFIGURATION_SECTIONS,
      provider: (input) => providerSection(input, "error"),
      acp_schema: acpSection,
      plugins: pluginsSection,
      optional_deps: optionalProgramsSection,
      machine: ({ context }) => summarizeMachine(probeMachine(context.environment)),
      enforcement: enforcementSection,
      ...invocation.flags.online && { endpoint: endpointSection },
    }, invocation.flags.verbose ? detailedText : summaryText),
});
