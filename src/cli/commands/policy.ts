import { type JsonObject, tryParseObject, withoutUnset } from "../../base/json.ts";
import { didYouMean, terminalSafe } from "../../base/text.ts";
import { MANAGED_POLICY_PATH, type ManagedPolicy, readManagedPolicy } from "../../config/managed.ts";
import { findHome } from "../../config/places.ts";
import { PERMISSION_MODES } from "../../core/ports/permissions.ts";
import type { Tool } from "../../core/tool.ts";
import type { Agentao } from "../../host/agentao.ts";
import { createRedactor } from "../../policy/secrets/redactor.ts";
import { loadSpec } from "../../run/spec/load.ts";
import { type PreparedRun, prepareResolvedSpec } from "../../run/task_run.ts";
import { UsageError } from "../../views/arguments.ts";
import { logSafe, maskStrings } from "../../views/log_safe.ts";
import {
  AUTO_FLAG,
  type CommandGroup,
  CWD_FLAG,
  defineCommand,
  type Invocation,
  JSON_FLAG,
  NO_MODEL,
  TRUST_FLAG,
} from "../command.ts";
import { parseParameters, readSpecFile } from "../input.ts";

const FLAGS = {
  spec: { value: "FILE", help: "Apply this spec's mode, rules and sandbox" },
  param: { value: "NAME=VALUE", repeatable: true, help: "A value for one of the spec's parameters" },
  "permission-mode": { value: "MODE", choices: PERMISSION_MODES, help: "The mode, in place of the spec's" },
  ...AUTO_FLAG,
  ...CWD_FLAG,
  ...TRUST_FLAG,
  isolated: { help: "Load no user or project configuration but deny rules" },
  ...JSON_FLAG,
} as const;

type Report = { data: object; lines: string[] };

const explain = defineCommand({
  summary: "Show what a run would decide on one call, or its whole policy",
  details: `Nothing is run, and no model settings are needed. Hooks, which can only tighten a verdict, are not asked.
The exit code is 0 whatever the verdict.

Example: agentao policy explain --spec task.yaml run_shell_command '{"command": "npm test"}'`,
  positionals: ["[TOOL]", "[JSON-ARGS]"],
  flags: FLAGS,
  async run(invocation) {
    const { flags, positionals: [toolName, json = "{}"], stdout, stderr } = invocation;
    const args = tryParseObject(json);
    if (!args) throw new UsageError(`JSON-ARGS must be a JSON object, such as '{"command": "ls"}'`);
    await using run = await prepare(invocation);
    const { agent } = run;
    for (const warning of agent.unmatchedRules()) agent.warn(warning);
    const { data, lines } = toolName === undefined
      ? await explainPolicy(agent)
      : await explainCall(agent, toolName, args);
    const { warnings } = agent;
    if (flags.json) {
      stdout.json(createRedactor().scrub({ ...maskStrings(data, agent), warnings }));
    } else {
      for (const warning of warnings) stderr.line(logSafe(`Warning: ${warning}`));
      stdout.line(terminalSafe(agent.mask(lines.join("\n"))));
    }
    return 0;
  },
});

export default { summary: "Look into the permission policy", subcommands: { explain } } satisfies CommandGroup;

/** Prepares the run exactly as `agentao run` would. It is never started. */
async function prepare({ flags, environment, processDirectory }: Invocation<typeof FLAGS>): Promise<PreparedRun> {
  const { auto, cwd, "permission-mode": mode } = flags;
  const spec = await loadSpec({
    source: flags.spec === undefined ? { value: {} } : await readSpecFile(flags.spec, processDirectory),
    // The prompt has no bearing on the policy, and a spec may leave it to the command line.
    overrides: withoutUnset({ prompt: "unused", auto, cwd: cwd || undefined, permission_mode: mode }),
    parameters: parseParameters(flags.param),
    processDirectory,
    home: findHome(environment),
  });
  const { "trust-project": trustProject, isolated } = flags;
  return await prepareResolvedSpec(spec, { environment, trustProject, isolated, llmClient: NO_MODEL });
}

async function explainCall(agent: Agentao, name: string, args: JsonObject): Promise<Report> {
  const tools = agent.listTools();
  const tool = standInFor(name, agent) ?? tools.find((tool) => tool.name === name);
  if (!tool) throw new UsageError(`This run has no tool "${name}"${didYouMean(name, tools.map(({ name }) => name))}`);
  const { action, reason, explanation, advice, rule, suggestedRule } = await agent.explain(tool, args);
  const mode = agent.permissionMode;
  return {
    data: {
      tool: name,
      mode,
      verdict: action,
      reason,
      explanation,
      advice,
      matched_rule: rule,
      suggested_rule: suggestedRule,
    },
    lines: [
      `${action}: ${explanation}`,
      `Mode: ${mode}`,
      `Reason: ${reason}`,
      ...advice ? [`Advice: ${advice}`] : [],
      ...rule ? [`Rule: ${JSON.stringify(rule)}`] : [],
      ...suggestedRule ? [`For permissions.allow: ${JSON.stringify(suggestedRule)}`] : [],
    ],
  };
}

/** Makes a stand-in for a tool that exists only once the agent has started, since this command starts nothing. */
function standInFor(name: string, agent: Agentao): Tool | undefined {
  const tool = { name, description: "", parameters: { type: "object" }, execute: () => "" };
  if (/^agent_./.test(name)) return { ...tool, source: "agent", readOnly: true };
  if (/^(activate_skill|(check|cancel)_background_agent)$/.test(name)) return { ...tool, readOnly: true };
  if (!name.startsWith("mcp_")) return undefined;
  agent.warn("No MCP server was started, so the tool is judged as one of an untrusted server");
  return { ...tool, source: "mcp", requiresConfirmation: true };
}

async function explainPolicy(agent: Agentao): Promise<Report> {
  const { mode, rules, loadedSources } = agent.activePermissions();
  const offered = agent.offeredTools().map(({ name }) => name);
  const enforcement = await agent.enforcement();
  const settings = agent.sandboxSettings;
  const managed = readManagedPolicy(MANAGED_POLICY_PATH);

  const section = (title: string, items: readonly string[]) =>
    items.length ? [`${title}:`, ...items.map((item) => `  ${item}`)] : [];
  const fields = (value: object = {}) =>
    Object.entries(withoutUnset(value)).map(([key, member]) => `${key}: ${JSON.stringify(member)}`);
  const managedAsWritten = managed && toSnakeCase(managed);
  return {
    data: {
      mode,
      auto: agent.auto,
      loaded_sources: loadedSources,
      rules,
      tools: offered,
      sandbox: settings,
      enforcement,
      managed: managedAsWritten,
    },
    lines: [
      `Mode: ${mode}${agent.auto ? ", with auto" : ""}`,
      `Sources: ${loadedSources.join(", ")}`,
      `Tools: ${offered.join(", ")}`,
      `Kernel sandbox: ${enforcement.kernel}`,
      `Network for commands: ${enforcement.network}`,
      ...section("Rules, in the order tried", rules.map((rule) => JSON.stringify(rule))),
      ...section("Sandbox settings", fields(settings)),
      ...section("Deno flags", enforcement.deno),
      ...section("Not enforced on this machine", enforcement.gaps),
      ...section("Managed policy", fields(managedAsWritten)),
    ],
  };
}

function toSnakeCase({ maxMode, allowedEndpoints, allowedMcpServers, budget, ...rest }: ManagedPolicy): object {
  return {
    ...rest,
    max_mode: maxMode,
    allowed_endpoints: allowedEndpoints,
    allowed_mcp_servers: allowedMcpServers,
    budget: { time_ms: budget.timeMs, tokens: budget.tokens, tool_calls: budget.toolCalls, cost_usd: budget.costUsd },
  };
}
