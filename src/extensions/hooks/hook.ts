/** The moments at which a hook can run. */
export type HookEvent =
  | "SessionStart"
  | "SessionEnd"
  | "UserPromptSubmit"
  | "PreToolUse"
  | "PostToolUse"
  | "PostToolUseFailure"
  | "Stop"
  | "PreCompact";

/**
 * What a hook does. A command with `args` is a program, run without a shell. `broken` stands in for a guard that could
 * not be loaded, and always fails.
 */
export type HookAction =
  | { type: "command"; command: string; args?: readonly string[] }
  | { type: "http"; url: string; headers: Readonly<Record<string, string>>; allowedEnvVars?: readonly string[] }
  | { type: "prompt"; prompt: string }
  | { type: "broken"; problem: string };

/** One hook of a plugin. */
export type Hook = HookAction & {
  event: HookEvent;
  plugin: string;
  pluginRoot: string;
  /** Tried on each of a tool's names, or on what set off a compaction or a session. Absent, the hook always runs. */
  matcher?: RegExp;
  /** Its `if`, as in `Bash(git *)`: a tool, and a pattern for that tool's command, path or domain. */
  filter?: { tool: string; pattern?: string };
  timeoutMs: number;
  /** Its failure is reported and blocks nothing. */
  advisory: boolean;
  /** Whose rule shape it was written in, which decides the few points on which the two differ. */
  dialect: "agentao" | "claude-code";
};
