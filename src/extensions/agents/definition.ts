import type { DefinitionSource } from "../folders.ts";

/** A sub-agent, as its Markdown file defines it. */
export type AgentDefinition = {
  /** A plugin's sub-agents are named `<plugin>:<name>`. */
  name: string;
  description: string;
  /** The file's body, which takes the place of the project's instructions. */
  instructions: string;
  /** Patterns for the tools that it gets from its parent's; all of them if absent. */
  tools?: readonly string[];
  /** Patterns for the tools that it does not get. */
  disallowedTools?: readonly string[];
  maxTurns: number;
  /** Absent for the parent's model. */
  model?: string;
  temperature?: number;
  source: DefinitionSource;
  /** The file that defines it. */
  path?: string;
};

export const BUILT_IN_AGENTS: readonly AgentDefinition[] = [
  {
    name: "codebase-investigator",
    description: "Answers a question about the code by searching and reading it, and reports with paths and lines.",
    instructions: "You investigate a code base and change nothing. Search widely first, then read what matters and " +
      "follow it to its callers and tests. Report the answer, the evidence as path:line, and what you could not confirm.",
    tools: ["read_file", "list_directory", "glob", "search_file_content", "run_shell_command"],
    maxTurns: 100,
    source: "bundled",
  },
  {
    name: "generalist",
    description: "Carries out a self-contained task of many steps with all your tools, and reports only the outcome.",
    instructions:
      "You carry out one task for another agent. Do that task and nothing beside it, and check your work. " +
      "Report what you changed, how you checked it, and what is left undone.",
    maxTurns: 100,
    source: "bundled",
  },
];
