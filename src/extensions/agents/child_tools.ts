import { defineTool } from "../../core/define_tool.ts";
import type { Tool } from "../../core/tool.ts";
import * as z from "../../libs/zod.ts";
import { SOURCES_BY_PRECEDENCE } from "../folders.ts";
import { namePattern, namesOf } from "../tool_aliases.ts";
import type { AgentDefinition } from "./definition.ts";

const MAX_TOOL_NAME_CHARS = 64;

export const completeTask: Tool = defineTool({
  name: "complete_task",
  mainAgentOnly: true,
  description: "Finish your task and hand its result to the agent that asked for it.",
  parameters: z.object({ result: z.string().check(z.minLength(1)) }),
  readOnly: true,
  execute: ({ result }) => ({ text: result, endsTurn: true }),
});

/** Those of the parent's tools that the definition grants. */
export function grantedTools({ tools, disallowedTools = [] }: AgentDefinition, parentTools: readonly Tool[]): Tool[] {
  // `Bash(git *)` is about some calls of a tool. Rules do that here, so it grants nothing and forbids the whole tool.
  const granted = (tools ?? ["*"]).map(namePattern);
  const forbidden = disallowedTools.map((entry) => namePattern(entry.replace(/\(.*/, "")));
  const fits = (tool: string, patterns: RegExp[]) => namesOf(tool).some((name) => patterns.some((it) => it.test(name)));
  return parentTools.filter(({ name, mainAgentOnly }) =>
    !mainAgentOnly && fits(name, granted) && !fits(name, forbidden)
  );
}

/** A distinct name that every provider accepts for each sub-agent's tool. The user's own choose first. */
export function byToolName(definitions: readonly AgentDefinition[]): Map<string, AgentDefinition> {
  const named = new Map<string, AgentDefinition>();
  for (const definition of SOURCES_BY_PRECEDENCE.flatMap((first) => definitions.filter((it) => it.source === first))) {
    const plain = `agent_${definition.name.replace(/\W/g, "_")}`;
    for (let count = 1;; count++) {
      const suffix = count === 1 ? "" : `_${count}`;
      const name = plain.slice(0, MAX_TOOL_NAME_CHARS - suffix.length) + suffix;
      if (named.has(name)) continue;
      named.set(name, definition);
      break;
    }
  }
  return named;
}
