import { clip } from "../../base/text.ts";
import type { Tool } from "../../core/tool.ts";
import type { ToolPipeline } from "../../core/turn_state.ts";
import { runsCommands } from "../../policy/policy.ts";
import type { AgentaoOptions } from "../options.ts";
import type { Permissions } from "../permissions.ts";

type Rights = { tools: readonly Tool[]; pipeline: ToolPipeline; permissions: Permissions; options: AgentaoOptions };

const MAX_LIST_CHARS = 400;

/** Says who is there, which commands run, and what they can reach. */
export function describeRights(rights: Rights): string[] {
  const hasShell = rights.tools.some(runsCommands);
  // What a host's own shell can reach is not known here.
  const hasOurShell = hasShell && !rights.options.shell;
  return [
    describeAttendance(rights),
    hasShell && describeCommands(rights),
    hasOurShell && describeNetwork(rights),
    hasOurShell && describeScratchFolder(rights),
    hasOurShell && rights.options.keepProcesses &&
    "Processes that you leave running, such as servers, stay after you finish.",
  ].filter((line) => typeof line === "string");
}

function describeAttendance({ pipeline, permissions, options }: Rights): string | undefined {
  const warning = pipeline.interactionPolicy === "reject" ? "A refused call ends the run as failed." : undefined;
  if (pipeline.approval || pipeline.askUser || options.interactive) return warning;
  const canWrite = permissions.mode === "workspace-write" || permissions.mode === "full-access";
  return [
    "Nobody is watching or can answer, so decide for yourself.",
    canWrite && "Do not commit unless the task says so.",
    warning,
  ].filter(Boolean).join(" ");
}

function describeCommands({ pipeline, permissions, options }: Rights): string {
  const { allowed, denied } = pipeline.policy().commandPatterns();
  const except = denied.length > 0 ? ` Denied: ${listCode(denied)}.` : "";
  const allowsAll = permissions.auto || permissions.mode === "full-access" || allowed.includes(".*");
  if (allowsAll) return `You may run any command.${except}`;
  const kinds = [
    "plain inspection (ls, cat, grep, sed -n, git diff and the like, with no loop, variable or output file)",
    options.allowedCommands?.length && `exactly ${listCode(options.allowedCommands)}`,
    allowed.length > 0 && `those that match ${listCode(allowed)}`,
  ].filter(Boolean);
  const others = pipeline.approval && permissions.mode === "workspace-write" ? "need approval" : "are refused";
  return `Commands you may run: ${kinds.join("; ")}. Others ${others}.${except}`;
}

function describeNetwork({ permissions: { mode, sandbox } }: Rights): string {
  const network = mode === "workspace-write" ? sandbox.settings.network : mode === "full-access";
  if (network === true) return "Commands can use the network.";
  if (network && network.length > 0) return `Commands can reach only ${listCode(network)}.`;
  return "Commands have no network, so use what is installed.";
}

function describeScratchFolder({ permissions: { mode, sandbox } }: Rights): string | undefined {
  // In full access, commands keep the machine's own temp folder.
  return mode === "full-access" ? undefined : `Put scratch files in ${sandbox.tempDirectory} ($TMPDIR in commands).`;
}

function listCode(items: readonly string[]): string {
  return clip([...new Set(items)].map((item) => `\`${item}\``).join(", "), MAX_LIST_CHARS);
}
