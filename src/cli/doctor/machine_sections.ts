import type { JsonObject } from "../../base/json.ts";
import { loadSettings } from "../../config/settings.ts";
import { messageOf } from "../../core/errors.ts";
import { findProgram } from "../../os/process/process.ts";
import { NO_MODEL } from "../no_model.ts";
import { type CheckContext, isolatedAgent } from "./checks.ts";

const COMMAND_TIMEOUT_MS = 10_000;

/** The programs that we use if they are there. */
export function optionalProgramsSection({ context: { environment } }: CheckContext): JsonObject {
  const programs = ["git", "bash", ...Deno.build.os === "linux" ? ["unshare", "nsenter"] : []];
  const suffix = Deno.build.os === "windows" ? ".exe" : "";
  return Object.fromEntries(
    programs.map((name) => [name, Boolean(findProgram(name + suffix, environment.PATH ?? ""))]),
  );
}

/**
 * Reports what would confine a run's commands. It runs one, since a sandbox layer can be installed and still not work.
 */
export async function enforcementSection(context: CheckContext): Promise<JsonObject> {
  const { context: surroundings, findings } = context;
  const settings = await loadSettings(surroundings).catch(() => undefined);
  const permissions = { allow: [{ tool: "run_shell_command" }] };
  await using agent = isolatedAgent(context, { settings }, { llmClient: NO_MODEL, permissions });
  try {
    const [report] = await agent.runCommands({ stage: "verify", commands: ["exit 0"], timeoutMs: COMMAND_TIMEOUT_MS });
    if (report!.exitCode !== 0) findings.warn(`The command "exit 0" ${report!.ending} in the sandbox`);
  } catch (error) {
    findings.warn(messageOf(error));
  }
  return await agent.enforcement();
}

/** Loads the protocol's library, which a run never does, so that a damaged installation shows here. */
export async function acpSection(): Promise<JsonObject> {
  const { PROTOCOL_VERSION } = await import("../../libs/acp.ts");
  return { status: "ok", protocol_version: PROTOCOL_VERSION };
}
