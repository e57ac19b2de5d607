import { join } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import { statIfPresent } from "../../os/files.ts";
import { namesIn, type Survey, survey } from "../folders.ts";
import type { Plugin } from "./plugin.ts";

/** An `.agentao` folder whose plugins may load. */
export type PluginScope = { folder: string; source: "global" | "project" };

/** The plugins of the user, of a trusted project and in these folders. What is wrong with one is a warning. */
export async function discoverPlugins(
  surroundings: OperatorContext,
  directories: readonly string[],
  mayExist?: Survey,
): Promise<Plugin[]> {
  // A mistyped path must not turn into a run without the hooks that were meant to guard it.
  const missing = directories.find((directory) => !statIfPresent(directory)?.isDirectory);
  if (missing !== undefined) throw invalidInput(`The plugin folder ${missing} does not exist`);
  const plugins = await inspectPlugins(surroundings, directories, mayExist);
  for (const { name, errors, warnings } of plugins) {
    for (const error of errors) surroundings.warn(`The plugin "${name}" was not loaded: ${error}`);
    for (const warning of warnings) surroundings.warn(`Plugin "${name}": ${warning}`);
  }
  return plugins;
}

/** The same for a report: each plugin keeps its own errors and warnings. */
export async function inspectPlugins(
  surroundings: OperatorContext,
  directories: readonly string[],
  mayExist = survey(surroundings),
): Promise<Plugin[]> {
  const scopes = await scopesWithPlugins(surroundings, mayExist);
  if (scopes.length === 0 && directories.length === 0) return [];
  return await (await import("./installed.ts")).loadPlugins(surroundings, scopes, directories);
}

async function scopesWithPlugins(surroundings: OperatorContext, mayExist: Survey): Promise<PluginScope[]> {
  const { isolated, agentaoHome, workingDirectory, warn } = surroundings;
  if (isolated) return [];
  const hasPlugins = (folder: string) =>
    mayExist(join(folder, "plugins")) && namesIn(join(folder, "plugins"), warn).length > 0;
  const scopes: PluginScope[] = [];
  if (agentaoHome && hasPlugins(agentaoHome)) scopes.push({ folder: agentaoHome, source: "global" });
  const project = join(workingDirectory, ".agentao");
  if (
    project !== agentaoHome && hasPlugins(project) && await surroundings.trustsProject("plugins (.agentao/plugins)")
  ) {
    scopes.push({ folder: project, source: "project" });
  }
  return scopes;
}
