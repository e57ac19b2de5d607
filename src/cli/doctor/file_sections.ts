// The sections on configuration files. Each file goes through the reader that a run uses, so the two cannot disagree.
import { join } from "node:path";
import { configuredAgents } from "../../acp/client/config.ts";
import type { JsonObject } from "../../base/json.ts";
import { didYouMean } from "../../base/text.ts";
import { findProjectFolder } from "../../config/places.ts";
import { readProjectRules, readUserRules } from "../../config/rule_files.ts";
import { loadSettings, readSettingsFile } from "../../config/settings.ts";
import { trustStatus } from "../../config/trust.ts";
import { messageOf } from "../../core/errors.ts";
import type { Places } from "../../core/places.ts";
import { checkedServers, readMcpFile, serversInFiles } from "../../extensions/mcp/config_file.ts";
import { inspectPlugins } from "../../extensions/plugins/discover.ts";
import { readText, statIfPresent } from "../../os/files.ts";
import { projectPath } from "../../os/project_folder.ts";
import { DEFAULT_MAX_INSTANCES } from "../../records/replay/folder.ts";
import { pluginProblems } from "../../views/labels.ts";
import { NO_MODEL } from "../command.ts";
import { type CheckContext, isolatedAgent, type Section } from "./checks.ts";
import { providerSection } from "./model_sections.ts";

const CAPTURE_DEFAULTS = {
  capture_llm_delta: true,
  capture_full_llm_io: false,
  capture_tool_result_full: false,
};

/** All that can be checked without starting or loading anything. */
export const CONFIGURATION_SECTIONS: Readonly<Record<string, Section>> = {
  settings: settingsSection,
  // The files are valid without a model, since a spec may name it.
  provider: (input) => providerSection(input, "warning"),
  permissions: permissionsSection,
  mcp: mcpSection,
  acp_agents: acpAgentsSection,
  replay: replaySection,
  memory: memorySection,
  trust: trustSection,
};

type Scope = "user" | "project";
type CheckedFile<T> = { path: string | null; status: "absent" | "ok" | "unreadable" | "malformed"; value?: T };

async function settingsSection(input: CheckContext): Promise<JsonObject> {
  const [user, project] = await checkSettingsFiles(input);
  return {
    path: project.path,
    exists: project.status !== "absent",
    status: project.status,
    keys: project.value && Object.keys(project.value).sort(),
    user_path: user.path,
    user_status: user.status,
  };
}

async function permissionsSection(input: CheckContext): Promise<JsonObject> {
  const { managed, findings } = input;
  const read = (path: string, scope: Scope) =>
    scope === "user" ? readUserRules(path, false, findings.warn) : readProjectRules(path, findings.warn);
  const [user, project] = await checkFiles("permissions.json", input, read);
  const managedSet = managed && { origin: "managed" as const, source: managed.path, rules: managed.deny };
  const sets = [managedSet, user.value, project.value].flatMap((set) => set?.rules.length ? [set] : []);
  await using agent = isolatedAgent(input, { ruleSets: sets }, { llmClient: NO_MODEL });
  agent.unmatchedRules().forEach(findings.warn);
  return {
    user_path: user.path,
    user_status: user.status,
    project_path: project.path,
    project_status: project.value?.rules.length === 0 ? "ignored" : project.status,
    rule_count: sets.reduce((count, { rules }) => count + rules.length, 0),
    loaded_sources: sets.map(({ source }) => source),
  };
}

async function mcpSection({ context, findings }: CheckContext): Promise<JsonObject> {
  const [user, project] = await checkFiles("mcp.json", { context, findings }, (path) => {
    const file = readMcpFile(path);
    checkedServers(file, (message) => findings.add("error", message, path));
    return Object.keys(file.entries);
  });
  const usable = ({ value, path }: CheckedFile<string[]>) => value && path ? path : undefined;
  await findings.attempt(() => serversInFiles({ user: usable(user), project: usable(project) }, context));
  const shadowed = project.value?.filter((name) => user.value?.includes(name)) ?? [];
  return {
    user_path: user.path,
    user_status: user.status,
    user_server_count: user.value?.length ?? 0,
    project_path: project.path,
    project_status: project.status,
    project_server_count: project.value?.length ?? 0,
    shadowed_project_servers: shadowed.length > 0 ? shadowed : undefined,
  };
}

async function acpAgentsSection({ context }: CheckContext): Promise<JsonObject> {
  // Reading starts nothing, and people check the file before they trust it.
  const agents = await configuredAgents({ ...context, trustsProject: () => Promise.resolve(true) });
  return { count: Object.keys(agents).length };
}

async function replaySection(input: CheckContext): Promise<JsonObject> {
  const [user, project] = await checkSettingsFiles(input);
  const file = user.value?.replay && !project.value?.replay ? user : project;
  const replay = { ...user.value?.replay, ...project.value?.replay };
  const known = Object.keys(CAPTURE_DEFAULTS);
  // Existing files may set this flag. It has no effect, so it is neither reported nor warned of.
  const { capture_plugin_hook_output_full: _ignored, ...given } = replay.capture_flags ?? {};
  for (const name of Object.keys(given).filter((name) => !known.includes(name))) {
    input.findings.warn(`${file.path}: replay.capture_flags.${name}: unknown flag${didYouMean(name, known)}`);
  }
  const flags = { ...CAPTURE_DEFAULTS, ...given };
  return {
    source: file.path,
    status: file.status,
    enabled: replay.enabled ?? false,
    max_instances: replay.max_instances ?? DEFAULT_MAX_INSTANCES,
    capture_flags: flags,
    deep_capture_enabled: flags.capture_full_llm_io || flags.capture_tool_result_full,
  };
}

async function memorySection({ context, findings }: CheckContext): Promise<JsonObject> {
  const storeStatus = async (path: string | undefined, followLinks: boolean) => {
    try {
      if (!path || !statIfPresent(path)) return "absent";
      const { SqliteMemoryStore } = await import("../../extensions/memory/sqlite/sqlite_store.ts");
      SqliteMemoryStore.open(path, { readOnly: true, followLinks }).close();
      return "ok";
    } catch (error) {
      findings.add("warning", messageOf(error), path);
      return "unreadable";
    }
  };
  const { user, project } = userAndProjectPaths("memory.db", context);
  return {
    user_path: user ?? null,
    user_status: await storeStatus(user, true),
    project_path: project,
    project_status: await storeStatus(findProjectFolder(context) && project, false),
  };
}

export async function pluginsSection({ context, pluginDirectories, findings }: CheckContext): Promise<JsonObject> {
  const plugins = await inspectPlugins(context, pluginDirectories);
  const { warnings, errors } = pluginProblems(plugins);
  for (const message of warnings) findings.warn(message);
  for (const message of errors) findings.add("error", message);
  return {
    status: errors.length > 0 ? "failed" : "ok",
    count: plugins.length,
    plugins: plugins.map(({ name, version, source, status }) => ({ name, version: version ?? null, source, status })),
    warnings,
    errors,
  };
}

async function trustSection({ context, managed }: CheckContext): Promise<JsonObject> {
  // Loading the settings warns of what an untrusted project may not set. A faulty file has been reported already.
  await loadSettings(context).catch(() => {});
  return { project: context.workingDirectory, ...await trustStatus(context), managed_policy: managed?.path ?? null };
}

function userAndProjectPaths(name: string, { agentaoHome, workingDirectory }: Places) {
  return { user: agentaoHome && join(agentaoHome, name), project: projectPath(workingDirectory, name) };
}

function checkSettingsFiles(input: CheckContext) {
  return checkFiles("settings.json", input, (path) => readSettingsFile(path, input.findings.warn));
}

/** Reads the user's file of this name and then the project's, and gives the status of each. */
async function checkFiles<T>(
  name: string,
  { context, findings }: Pick<CheckContext, "context" | "findings">,
  read: (path: string, scope: Scope) => T,
): Promise<[CheckedFile<T>, CheckedFile<T>]> {
  async function checkFile(scope: Scope): Promise<CheckedFile<T>> {
    const path = userAndProjectPaths(name, context)[scope] ?? null;
    if (path === null || (scope === "project" && !findProjectFolder(context))) return { path, status: "absent" };
    const isThere = await findings.attempt(() => readText(path) !== undefined, path);
    if (!isThere) return { path, status: isThere === false ? "absent" : "unreadable" };
    const value = await findings.attempt(() => read(path, scope), path);
    return { path, status: value === undefined ? "malformed" : "ok", value };
  }
  return [await checkFile("user"), await checkFile("project")];
}
