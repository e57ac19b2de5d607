import { BUILT_IN_TOOL_NAMES } from "../core/tool_registry.ts";

/** The warnings about rules that hold before a start, which alone shows what MCP and sub-agent tools there are. */
export function warningsBeforeStart(warningsFor: (toolNames: readonly string[]) => string[]): string[] {
  return warningsFor([...BUILT_IN_TOOL_NAMES, "plan_save", "plan_finalize"])
    .filter((warning) => !/^The \w+ rule for "[^"]*(mcp|agent).* fits no tool/.test(warning));
}
