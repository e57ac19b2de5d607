import type { JsonObject } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import { type ApprovalChoice, interactiveApproval } from "../core/approval.ts";
import type { ApprovalRequest, ApprovalStrategy } from "../core/ports/permissions.ts";
import type { Question } from "../core/tool.ts";
import { SHELL_TOOL } from "../policy/presets.ts";
import { describeRule } from "../views/labels.ts";
import type { TerminalApp } from "./app.ts";
import type { Choice, View } from "./view.ts";

export function approvalByUser(app: TerminalApp): ApprovalStrategy {
  return interactiveApproval(async (request) => {
    const { agent, view, task } = app;
    const choice = await approvalChoice(request, (text) => agent.mask(text));
    const answer = await view.choose(choice, request.signal) ?? "refuse";
    if (answer === "once" && request.suggestedRule) task.approvedOnce.push(request.suggestedRule);
    return answer;
  });
}

async function approvalChoice(
  request: ApprovalRequest,
  mask: (text: string) => string,
): Promise<Choice<ApprovalChoice>> {
  const { toolName, agent, explanation, suggestedRule } = request;
  const changes = await request.previewAll();
  const isEdit = changes.length > 0;
  const action = isEdit ? "make this change" : toolName === SHELL_TOOL ? "run this command" : `call ${toolName}`;
  const always = suggestedRule && `Yes, and always allow ${oneLine(mask(describeRule(suggestedRule)), 200)}`;
  return {
    title: `May ${agent === undefined ? "the agent" : `the sub-agent ${agent}`} ${action}?`,
    subject: isEdit ? changes : mask(formatArguments(request)),
    note: mask(explanation),
    // A key means the same in every approval, whether or not the second option is there.
    options: [
      { id: "once", label: "Yes", key: "1" },
      ...always ? [{ id: "always" as const, label: always, key: "2" }] : [],
      { id: "refuse", label: "No", key: "3" },
    ],
  };
}

/** Shows the arguments in full. A shell command comes last, next to the question, and its timeout is left out. */
function formatArguments({ toolName, args }: ApprovalRequest): string {
  if (toolName !== SHELL_TOOL) return argumentLines(args).join("\n");
  const { command, timeout: _timeout, ...others } = args;
  return [...argumentLines(others), `$ ${command}`].join("\n");
}

function argumentLines(args: JsonObject): string[] {
  return Object.entries(args).map(([name, value]) =>
    `${name}: ${typeof value === "string" ? value : JSON.stringify(value, null, 2)}`
  );
}

/** Asks the model's question. It gives undefined if the user dismisses it. */
export async function answerQuestion(view: View, question: Question, signal: AbortSignal): Promise<string | undefined> {
  const { header, options = [], multiple, allow_custom: allowsCustom = true } = question;
  const title = header ? `${header}: ${question.question}` : question.question;
  if (options.length === 0) return await view.ask(title, signal);
  if (!multiple) {
    const listed = [...options, ...allowsCustom ? ["Something else"] : []];
    const picked = await view.choose({ title, options: listed.map((label, id) => ({ id: `${id}`, label })) }, signal);
    return picked === undefined ? undefined : options[Number(picked)] ?? await view.ask(title, signal);
  }

  const list = options.map((option, index) => `${index + 1}. ${option}`);
  const hint = `Give numbers, such as 1, 2${allowsCustom ? ", or your own answer" : ""}.`;
  while (true) {
    const typed = await view.ask([title, ...list, hint].join("\n"), signal);
    if (typed === undefined) return undefined;
    const picked = typed.split(/[\s,]+/).filter(Boolean).map((number) => options[Number(number) - 1]);
    if (picked.every((option) => option !== undefined)) return picked.join(", ");
    if (allowsCustom) return typed;
  }
}
