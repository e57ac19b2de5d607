import { extname } from "node:path";
import { terminalSafe } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { lstatIfPresent } from "../../os/files.ts";
import { SHELL_TOOL } from "../../policy/presets.ts";
import type { Spec, SpecRule } from "../../run/spec/types.ts";
import { counted } from "../../views/format.ts";
import type { TerminalApp } from "../app.ts";
import { parsePath, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";

type ExportedSpec = Required<Pick<Spec, "prompt" | "permission_mode" | "skills">> & {
  auto?: true;
  permissions: { allow: SpecRule[] };
  sandbox?: Spec["sandbox"];
};

export const exportSpec: SlashCommand = {
  name: "export-spec",
  takes: "FILE",
  summary: "Write the task, mode, skills and approvals as a spec for agentao run",
  async run(app, typed, signal) {
    const { agent, view } = app;
    const spec = buildSpec(app);
    const path = parsePath(typed, app);
    const present = lstatIfPresent(path);
    if (present && !present.isFile) throw invalidInput(`${path} is not a regular file. Name another`);
    if (present && !await confirm(view, `Replace ${path}?`, signal)) return;

    const text = extname(path).toLowerCase() === ".json" ? JSON.stringify(spec, null, 2) : formatYaml(spec);
    // Unlike a plain write, this follows no link that a command has put there since we looked.
    await agent.changeControlFiles(() => writePrivateText(path, `${agent.mask(text)}\n`), [path]);
    const rules = counted(spec.permissions.allow.length, "allow rule");
    view.print(`Wrote ${path}, with ${rules}. Read it, add verify, then: agentao run ${typed}`, "note");
    if (spec.auto) view.print("It has auto: every command runs, confined by the sandbox.", "note");
    if (spec.permission_mode === "full-access") view.print("It asks for full access: no sandbox.", "warning");
  },
};

function buildSpec({ agent, task, plan, features }: TerminalApp): ExportedSpec {
  if (task.requests.length === 0) throw invalidInput("There is no task to export yet. Send a message first");
  // An approval fits one spelling of a command, which the next run would hardly repeat, so `auto` takes their place.
  const rules = [...agent.approvals, ...task.approvedOnce].filter(({ tool }) => tool !== SHELL_TOOL)
    .map(({ tool = "*", args, domain }) => ({ tool, args, domain }));
  const mode = plan.isOn ? plan.modeForWork : agent.permissionMode;
  const { network } = agent.sandboxSettings;
  return {
    prompt: terminalSafe(agent.mask(task.requests.join("\n\n"))),
    auto: mode === "full-access" ? undefined : true,
    permission_mode: mode,
    skills: features?.skills.active() ?? [],
    sandbox: network ? { network } : undefined,
    permissions: { allow: [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()] },
  };
}

/** JSON is valid YAML, so values are written as JSON. Only the prompt is a block scalar, since people will edit it. */
function formatYaml({ prompt, auto, permission_mode, skills, sandbox, permissions: { allow } }: ExportedSpec): string {
  return [
    "prompt: |-",
    ...prompt.split("\n").map((line) => line && `  ${line}`),
    ...auto ? ["auto: true"] : [],
    `permission_mode: ${permission_mode}`,
    ...skills.length > 0 ? [`skills: ${JSON.stringify(skills)}`] : [],
    ...sandbox ? [`sandbox: ${JSON.stringify(sandbox)}`] : [],
    ...allow.length > 0 ? ["permissions:", "  allow:", ...allow.map((rule) => `    - ${JSON.stringify(rule)}`)] : [],
  ].join("\n");
}
