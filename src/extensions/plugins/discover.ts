import { join } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import { statIfPresent } from "../../os/files.ts";
import { projectPath } from "../../os/project_folder.ts";
import { listNames } from "../folders.ts";
import type { Plugin } from "./plugin.ts";

/** An `.agentao` folder whose plugins may load. */
export type PluginScope = { folder: string; source: "global" | "project" };

/** Loads the user's plugins, a trusted project's, and those in `directories`. Their problems become warnings. */
export async function discoverPlugins(context: OperatorContext, directories: readonly string[]): Promise<Plugin[]> {
  // A mistyped path must not turn into a run without the hooks that were meant to guard it.
  const missing = directories.find((directory) => !statIfPresent(directory)?.isDirectory);
  if (missing !== undefined) throw invalidInput(`The plugin folder ${missing} does not exist`);
  const plugins = await inspectPlugins(context, directories);
  for (const { name, errors, warnings } of plugins) {
    for (const error of errors) context.warn(`The plugin "${name}" was not loaded: ${error}`);
    for (const warning of warnings) context.warn(`Plugin "${name}": ${warning}`);
  }
  return plugins;
}

/** Loads the same plugins for a report. Each carries its own errors and warnings, and nothing is logged. */
export async function inspectPlugins(context: OperatorContext, directories: readonly string[]): Promise<Plugin[]> {
  const scopes = await scopesWithPlugins(context);
  if (scopes.length === 0 && directories.length === 0) return [];
  return await (await import("./installed.ts")).loadPlugins(context, scopes, directories);
}

async function scopesWithPlugins(context: OperatorContext): Promise<PluginScope[]> {
  const { isolated, agentaoHome, workingDirectory, warn } = context;
  if (isolated) return [];
  const hasPlugins = (folder: string) => listNames(join(folder, "plugins"), warn).length > 0;
  const scopes: PluginScope[] = [];
  if (agentaoHome && hasPlugins(agentaoHome)) scopes.push({ folder: agentaoHome, source: "global" });
  const project = projectPath(workingDirectory);
  if (
    project !== agentaoHome && hasPlugins(project) && await context.trustsProject("plugins (.agentao/plugins)")
  ) {
    scopes.push({ folder: project, source: "project" });
  }
  return scopes;
}
