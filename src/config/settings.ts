import { join } from "node:path";
import { isJsonObject, type JsonObject, withoutUnset } from "../base/json.ts";
import { didYouMean } from "../base/text.ts";
import { messageOf } from "../core/errors.ts";
import { type OperatorContext, OWN_FOLDER_NAME } from "../core/places.ts";
import { PERMISSION_MODES, type PermissionMode, type SandboxSettings } from "../core/ports/permissions.ts";
import * as z from "../libs/zod.ts";
import { readText } from "../os/files.ts";
import { parseJsonDocument } from "./documents/documents.ts";
import { createFieldLocator } from "./documents/positions.ts";
import { parseWithCoercion } from "./documents/validation.ts";
import { durationSchema } from "./duration.ts";
import { CLAUDE_CODE_RULES, hasClaudeCodeRules } from "./foreign_rules.ts";
import { findProjectFolder } from "./places.ts";
import { count, sandboxSchema } from "./schemas.ts";

/** The user's and the project's `settings.json` together. The blocks keep the file's spelling. */
export type Settings = {
  mode?: PermissionMode;
  sandbox?: SandboxSettings;
  replay?: ReplaySettings;
  goal?: { enabled?: boolean; default_max_turns?: number; default_time_budget?: string | number };
  enableBuiltinAgents: boolean;
};

function settingsSchema() {
  const enabled = z.boolean();
  return z.partial(z.looseObject({
    mode: z.enum(PERMISSION_MODES),
    sandbox: sandboxSchema(),
    replay: z.partial(z.object({ enabled, max_instances: count(1), capture_flags: z.record(z.string(), enabled) })),
    goal: z.partial(z.object({ enabled, default_max_turns: count(0), default_time_budget: durationSchema() })),
    agents: z.partial(z.object({ enable_builtin: enabled })),
    enable_builtin_agents: enabled,
  }));
}

/** The content of one `settings.json`. */
type WrittenSettings = z.infer<ReturnType<typeof settingsSchema>>;

/** Reads one `settings.json`. Unknown keys are allowed, with a warning for one that looks like a typo. */
export function readSettingsFile(path: string, warn: (message: string) => void): WrittenSettings {
  const text = readText(path);
  if (!text?.trim()) return {};
  const schema = settingsSchema();
  const document = parseJsonDocument(text, path);
  // This comes first, since another agent's file may also have a `sandbox` block that fails our schema.
  if (isJsonObject(document)) warnOfMisplacedFields(document, (problem) => warn(`${path}: ${problem}`));
  const settings = parseWithCoercion(schema, document, createFieldLocator(text, path));
  for (const key of Object.keys(settings).filter((key) => !Object.hasOwn(schema.shape, key))) {
    const hint = didYouMean(key, Object.keys(schema.shape));
    if (hint) warn(`${path}: ${key}: unknown field${hint}`);
  }
  return settings;
}

/** Fields that their author relies on, and that have no effect in this file. */
const BELONGS_ELSEWHERE: Readonly<Record<string, string>> = {
  permissions: "rules go in permissions.json or a spec",
  rules: "rules go in permissions.json or a spec",
  hooks: "hooks go in a plugin",
  mcpServers: "servers go in mcp.json",
  env: "variables for commands go in a spec's env",
  auto: "it is a spec's field, or the flag --auto",
};

function warnOfMisplacedFields(document: JsonObject, warn: (problem: string) => void): void {
  for (const [field, place] of Object.entries(BELONGS_ELSEWHERE)) {
    if (!(field in document)) continue;
    warn(
      `${field} has no effect: ${field === "permissions" && hasClaudeCodeRules(document) ? CLAUDE_CODE_RULES : place}`,
    );
  }
}

/** Reads the user's settings and applies the project's over them. A project needs trust to raise the mode. */
export async function loadSettings(context: OperatorContext): Promise<Settings> {
  const { agentaoHome, isolated, warn } = context;
  if (isolated) return { enableBuiltinAgents: false };
  const user = agentaoHome ? readSettingsFile(join(agentaoHome, "settings.json"), warn) : {};
  const project = await loadProjectSettings(context, user.mode ?? "workspace-write");
  const builtIn = (file: WrittenSettings) => file.agents?.enable_builtin ?? file.enable_builtin_agents;
  return withoutUnset({
    mode: project.mode ?? user.mode,
    sandbox: user.sandbox,
    replay: (user.replay ?? project.replay) && { ...user.replay, ...project.replay },
    goal: (user.goal ?? project.goal) && { ...user.goal, ...project.goal },
    enableBuiltinAgents: builtIn(project) ?? builtIn(user) ?? false,
  });
}

async function loadProjectSettings(context: OperatorContext, userMode: PermissionMode): Promise<WrittenSettings> {
  const folder = findProjectFolder(context);
  if (folder === undefined) return {};
  const path = join(folder, "settings.json");
  let settings: WrittenSettings;
  try {
    settings = readSettingsFile(path, context.warn);
  } catch (error) {
    context.warn(`${messageOf(error)}; the file was skipped`);
    return {};
  }
  if (settings.sandbox) context.warn(`${path}: skipped sandbox, which only a spec or your own settings can set`);
  const { mode = userMode } = settings;
  const widens = PERMISSION_MODES.indexOf(mode) > PERMISSION_MODES.indexOf(userMode);
  const isSkipped = widens && !await context.trustsProject(`the mode ${mode} in ${OWN_FOLDER_NAME}/settings.json`);
  return isSkipped ? { ...settings, mode: undefined } : settings;
}

/** The `replay` block of the settings. */
export type ReplaySettings = {
  enabled?: boolean;
  /** How many files a workspace keeps. Default: 20. */
  max_instances?: number;
  capture_flags?: {
    /** Record the messages that each request adds. Default: true. */
    capture_llm_delta?: boolean;
    /** Record each request whole, with its system text and its tools. Default: false. */
    capture_full_llm_io?: boolean;
    /** Do not shorten long results in `tool_result` lines. Default: false. */
    capture_tool_result_full?: boolean;
  };
};
