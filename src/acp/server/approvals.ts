import type { ApprovalRequest } from "../../core/ports/permissions.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { PermissionOption, PermissionOptionKind, ToolCall } from "../../libs/acp.ts";
import { maskStrings } from "../../views/log_safe.ts";
import type { Editor } from "./editor.ts";
import { type ToolCalls, verbatim } from "./tool_calls.ts";

/** Asks the client to approve a session's calls. An "always" answer is kept in memory and ends with the session. */
export function approvalByClient(editor: Editor, toolCalls: ToolCalls, agent: Agentao) {
  const remembered = new Map<string, "allow" | "reject">();
  return async (request: ApprovalRequest, call: ToolCall): Promise<boolean> => {
    const { toolName: tool, args, explanation, signal } = request;
    if (remembered.get(tool) === "reject") return false;
    // Policy decides whether approving the whole tool would cover this call. It never covers a call that a hook asks
    // about.
    const canRemember = await request.coveredBy([{ tool }]);
    if (canRemember && remembered.get(tool) === "allow") return true;

    const diffs = (await request.previewAll()).flatMap((change) => toolCalls.edit(change).content);
    // Events redact anything that looks like a secret, which could hide part of a command. The approver must see all of
    // it, so only known secrets are masked here.
    const rawInput = maskStrings(args, agent);
    const subject = typeof args.command === "string" ? [args.command] : [];
    const content = [
      ...diffs,
      ...[...subject, explanation].map((it) => verbatim(agent.mask(it))),
    ];
    const choice = await editor.choose({ ...call, rawInput, content }, optionsFor(tool, canRemember), signal);

    if (choice === "allow_always" && canRemember) remembered.set(tool, "allow");
    if (choice === "reject_always") remembered.set(tool, "reject");
    return choice === "allow_once" || choice === "allow_always";
  };
}

function optionsFor(tool: string, canRemember: boolean): PermissionOption[] {
  const option = (kind: PermissionOptionKind, name: string) => ({ optionId: kind, name, kind });
  return [
    option("allow_once", "Allow"),
    ...canRemember ? [option("allow_always", `Allow every ${tool} call in this session`)] : [],
    option("reject_once", "Reject"),
    option("reject_always", `Reject ${tool} without asking in this session`),
  ];
}
