import { oneLine } from "../../base/text.ts";
import type { Agentao } from "../../host/agentao.ts";
import { describeSkillState } from "../../views/labels.ts";
import type { Pickers } from "./pickers.ts";

/** A slash command that the server answers itself, in Markdown. The model sees neither the command nor the reply. */
type BuiltInCommand = {
  name: string;
  description: string;
  hint?: string;
  reply(typed: string, session: { agent: Agentao; pickers: Pickers; signal: AbortSignal }): Promise<string>;
};

export const BUILT_IN_COMMANDS: readonly BuiltInCommand[] = [
  {
    name: "compact",
    description: "Summarise the older history to free room in the model's window",
    async reply(_typed, { agent, signal }) {
      const before = agent.context.usedTokens;
      if (!await agent.compact({ signal })) return "There is nothing to compact.";
      return `Compacted the context from about ${before} to about ${agent.context.usedTokens} tokens.`;
    },
  },
  {
    name: "status",
    description: "Show the model, the mode, the sandbox and what has been spent",
    async reply(_typed, { agent }) {
      const { kernel, network, gaps } = await agent.enforcement();
      const { usedTokens, maxTokens } = agent.context;
      const { promptTokens, completionTokens, costUsd } = agent.usage;
      const cost = costUsd === undefined ? "" : `, ${costUsd.toFixed(4)} USD`;
      return list([
        `Session: ${agent.sessionId}`,
        `Model: ${agent.model.model}`,
        `Mode: ${agent.permissionMode}`,
        `Sandbox: ${kernel}, network ${network}`,
        ...gaps.map((gap) => `Not enforced: ${gap}`),
        `Context: about ${usedTokens} of ${maxTokens} tokens`,
        `Spent: ${promptTokens} tokens in, ${completionTokens} out${cost}`,
        ...agent.warnings.map((warning) => `Warning: ${warning}`),
      ]);
    },
  },
  {
    name: "skills",
    description: "List the skills, or turn one on or off",
    hint: "[activate NAME | deactivate NAME]",
    async reply(typed, { agent, signal }) {
      const { skills } = await agent.start({ signal });
      const [, action, name] = /^(activate|deactivate)\s+(.+)$/.exec(typed) ?? [];
      if (name) {
        skills[action === "activate" ? "activate" : "deactivate"](name);
        return `The skill ${name} is ${skills.active().includes(name) ? "active" : "not active"}.`;
      }
      if (typed) return "Usage: /skills [activate NAME | deactivate NAME]";
      const lines = skills.list().map((skill) => {
        const state = describeSkillState(skill);
        return `${skill.name}${state && ` (${state})`}: ${oneLine(skill.description, 160)}`;
      });
      return list(lines) || "There are no skills.";
    },
  },
  {
    name: "model",
    description: "List the endpoint's models and offer them in the picker, or change to one",
    hint: "[NAME]",
    async reply(typed, { agent, pickers, signal }) {
      if (typed) return `The model is now ${pickers.setModel({ model: typed }).model}.`;
      const { models, warning } = await pickers.listModels(signal);
      return warning ?? list(models.map((name) => name === agent.model.model ? `${name} (in use)` : name));
    },
  },
  {
    name: "mcp",
    description: "Show how the MCP servers stand",
    async reply(_typed, { agent, signal }) {
      const servers = (await agent.start({ signal })).mcp?.status() ?? [];
      const lines = servers.map(({ name, status, tools, error }) => `${name}: ${status}, ${error ?? `${tools} tools`}`);
      return list(lines) || "There are no MCP servers.";
    },
  },
];

/** Formats a Markdown list. Items may come from a checkout or a server, so links, images and HTML are escaped. */
function list(lines: readonly string[]): string {
  return lines.map((line) => `- ${oneLine(line, 600).replace(/[\\`[\]<]/g, "\\$&")}`).join("\n");
}
