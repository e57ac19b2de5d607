import type { Awaitable } from "../base/time.ts";
import { invalidInput } from "../core/errors.ts";
import type { Mcp, McpPrompt } from "../extensions/mcp/api.ts";
import { commandPrompt } from "../extensions/plugins/command_prompt.ts";
import type { Features } from "../host/features.ts";

/** A slash command that stands for a message to the model. `hint` says what to type after its name. */
export type PromptCommand = {
  name: string;
  description: string;
  hint?: string;
  expand(typed: string, signal: AbortSignal): Awaitable<string>;
};

/** Lists the plugins' enabled commands as `plugin:name`, and the MCP servers' prompts as `server:name`. */
export async function promptCommands(features: Features, signal?: AbortSignal): Promise<PromptCommand[]> {
  const { plugins, skills, mcp } = features;
  const disabled = new Set(skills.list().filter(({ enabled }) => !enabled).map(({ name }) => name));
  const ofPlugins = plugins.flatMap(({ commands }) => commands).filter(({ name }) => !disabled.has(name))
    .map((command): PromptCommand => ({
      name: command.name,
      description: command.description || command.title,
      hint: command.argumentHint,
      expand: (typed) => commandPrompt(command, typed),
    }));
  const ofServers = mcp ? (await mcp.listPrompts(signal)).map((prompt) => mcpCommand(mcp, prompt)) : [];
  return [...ofPlugins, ...ofServers];
}

function mcpCommand(mcp: Mcp, { server, name, description, arguments: parameters }: McpPrompt): PromptCommand {
  const command = `${server}:${name}`.replace(/\s+/g, "_");
  const hint = parameters.map(({ name, required }) => required ? `<${name}>` : `[${name}]`).join(" ");
  return {
    name: command,
    description: description || `A prompt of the MCP server ${server}`,
    hint: hint || undefined,
    expand(typed, signal) {
      const values = splitArguments(typed, parameters.length);
      if (parameters.slice(values.length).some(({ required }) => required) || (typed && !hint)) {
        throw invalidInput(`Usage: /${command} ${hint}`.trimEnd());
      }
      const args = Object.fromEntries(values.map((value, index) => [parameters[index]!.name, value]));
      return mcp.getPrompt(server, name, args, signal);
    },
  };
}

/** Splits text into at most `count` arguments. Quotes group words, and the last argument takes the rest. */
function splitArguments(typed: string, count: number): string[] {
  const words = [...typed.matchAll(/"([^"]*)"|\S+/g)];
  return words.slice(0, count).map((word, position) =>
    position === count - 1 && words.length > count ? typed.slice(word.index) : word[1] ?? word[0]
  );
}
