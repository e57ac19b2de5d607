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
  /** Tested against a tool's names, or the trigger of a compaction or a session. Without it, the hook always runs. */
  matcher?: RegExp;
  /** Its `if`, as in `Bash(git *)`: a tool, and a pattern for that tool's command, path or domain. */
  filter?: { tool: string; pattern?: string };
  timeoutMs: number;
  /** Its failure is reported and blocks nothing. */
  advisory: boolean;
  /** The format that its rule was written in. The formats differ in a few points of behaviour. */
  dialect: "agentao" | "claude-code";
};
