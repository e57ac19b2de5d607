// The folders that a plugin's files can name. Each has two names, one with `AGENTAO_` and one with `CLAUDE_` before it.
import { join } from "node:path";
import type { Places } from "../core/places.ts";

/** `PLUGIN_DATA` is for state that outlasts an update of the plugin, and needs a home folder. */
export type PluginFolders = { PLUGIN_ROOT: string; PROJECT_DIR: string; PLUGIN_DATA?: string };

export function pluginFolders(plugin: string, root: string, { workingDirectory, agentaoHome }: Places): PluginFolders {
  const data = agentaoHome && join(agentaoHome, "plugin_data", encodeURIComponent(plugin).replaceAll(".", "%2E"));
  return { PLUGIN_ROOT: root, PROJECT_DIR: workingDirectory, ...data && { PLUGIN_DATA: data } };
}

export function folderVariables(folders: PluginFolders): Record<string, string> {
  return Object.fromEntries(
    Object.entries(folders).flatMap(([name, path]) => [[`AGENTAO_${name}`, path], [`CLAUDE_${name}`, path]]),
  );
}

export function expandFolderVariables(text: string, folders: PluginFolders): string {
  const variables = folderVariables(folders);
  return text.replace(/\$\{((?:AGENTAO|CLAUDE)_\w+)\}/g, (whole, name) => variables[name] ?? whole);
}
