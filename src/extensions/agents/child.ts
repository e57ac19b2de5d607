// What a sub-agent is given: its instructions, its first message and its tools.
import { oneLine } from "../../base/text.ts";
import { defineTool } from "../../core/define_tool.ts";
import { type Message, withoutReminders } from "../../core/messages.ts";
import type { Tool } from "../../core/tool.ts";
import * as z from "../../libs/zod.ts";
import { SOURCES_BY_PRECEDENCE } from "../folders.ts";
import { compileNamePattern, nameAndAliases } from "../tool_aliases.ts";
import type { AgentDefinition } from "./definition.ts";

const MAX_TOOL_NAME_CHARS = 64;
const DIGEST_MESSAGES = 10;

export function childInstructions({ name, instructions }: AgentDefinition): string {
  return `${instructions}\n\nYou are the sub-agent "${name}". The agent that gave you the task sees only what you pass ` +
    "to complete_task, so put everything that it needs there, failures included.";
}

/** The task, after a digest of the end of the parent's conversation. */
export function childPrompt(task: string, history: readonly Message[]): string {
  const lines = history.slice(-DIGEST_MESSAGES).flatMap((message) => {
    const isResult = message.role === "tool";
    const text = oneLine(withoutReminders(message.content), isResult ? 300 : 400);
    return text ? `${isResult ? `result of ${message.name}` : message.role}: ${text}` : [];
  });
  if (lines.length === 0) return task;
  return ["For context only, the end of your parent's conversation:", ...lines, "", "Your task:", task].join("\n");
}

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
  // Only permission rules can select single calls. So `Bash(git *)` grants nothing here, and forbids the whole tool.
  const granted = (tools ?? ["*"]).map(compileNamePattern);
  const forbidden = disallowedTools.map((entry) => compileNamePattern(entry.replace(/\(.*/, "")));
  const fits = (tool: string, patterns: RegExp[]) =>
    nameAndAliases(tool).some((name) => patterns.some((it) => it.test(name)));
  return parentTools.filter(({ name, mainAgentOnly }) =>
    !mainAgentOnly && fits(name, granted) && !fits(name, forbidden)
  );
}

/** Gives each sub-agent a unique tool name that every provider accepts. The user's own are named first. */
export function assignToolNames(definitions: readonly AgentDefinition[]): Map<string, AgentDefinition> {
  const named = new Map<string, AgentDefinition>();
  for (const definition of SOURCES_BY_PRECEDENCE.flatMap((first) => definitions.filter((it) => it.source === first))) {
    const plain = `agent_${definition.name.replace(/\W/g, "_")}`;
    let name = plain.slice(0, MAX_TOOL_NAME_CHARS);
    for (let count = 2; named.has(name); count++) {
      name = `${plain.slice(0, MAX_TOOL_NAME_CHARS - `_${count}`.length)}_${count}`;
    }
    named.set(name, definition);
  }
  return named;
}
