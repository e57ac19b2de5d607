import { basename, join } from "node:path";
import type { Warn } from "../../base/warnings.ts";
import { readJsonFile } from "../../config/documents/documents.ts";
import { messageOf } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import * as z from "../../libs/zod.ts";
import { statIfPresent } from "../../os/files.ts";
import { projectPath } from "../../os/project_folder.ts";
import { listNames } from "../folders.ts";
import type { PluginScope } from "./discover.ts";
import { loadPlugin, looksLikePlugin } from "./loader.ts";
import type { Plugin, PluginLocation } from "./plugin.ts";

const SWITCHES_FILE = "plugins_config.json";

/** Loads the plugins that are not turned off. If two have the same name, the later one wins. */
export async function loadPlugins(
  context: OperatorContext,
  scopes: readonly PluginScope[],
  directories: readonly string[],
): Promise<Plugin[]> {
  const switches = scopes.length > 0 ? await readSwitches(context) : new Map<string, boolean>();
  const load = (place: PluginLocation) => loadPlugin(place, context);
  const installed = scopes.flatMap((scope) => findPlugins(scope, context.warn)).map(load)
    .filter(({ name, qualifiedName }) => switches.get(qualifiedName) ?? switches.get(name) ?? true);
  const named = directories.map((root) => load({ root, source: "inline", folderName: basename(root) }));
  return [...new Map([...installed, ...named].map((plugin) => [plugin.name, plugin])).values()];
}

/** Finds the plugins of a scope, laid out as `<plugin>/`, `local/<plugin>/`, or `<marketplace>/<plugin>/<version>/`. */
function findPlugins({ folder, source }: PluginScope, warn: Warn): PluginLocation[] {
  const listSubfolders = (parent: string) =>
    listNames(parent, warn).map((name) => join(parent, name)).filter((path) => statIfPresent(path)?.isDirectory);
  return listSubfolders(join(folder, "plugins")).flatMap((top): PluginLocation[] => {
    const marketplace = basename(top);
    if (marketplace !== "local" && looksLikePlugin(top)) return [{ root: top, source, folderName: marketplace }];
    return listSubfolders(top).flatMap((plugin) => {
      const root = marketplace === "local" || looksLikePlugin(plugin) ? plugin : newest(listSubfolders(plugin));
      return root ? { root, source, marketplace, folderName: basename(plugin) } : [];
    });
  });
}

function newest(versions: readonly string[]): string | undefined {
  // Zero-padding makes numbers sort as text, and `~` makes 1.0.0 sort after 1.0.0-beta.
  const key = (path: string) => {
    const [, release = "", rest] = /^v?([\d.]*)(.*)/s.exec(basename(path))!;
    return `${release} ${rest || "~"}`.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  };
  return versions.toSorted((a, b) => key(a) < key(b) ? -1 : 1).at(-1);
}

/** Reads which plugins are on or off. A project's file needs trust, since it could turn off the user's guard hooks. */
async function readSwitches(context: OperatorContext): Promise<Map<string, boolean>> {
  const own = context.agentaoHome && join(context.agentaoHome, SWITCHES_FILE);
  const project = projectPath(context.workingDirectory, SWITCHES_FILE);
  const trusted = project !== own && statIfPresent(project) &&
    await context.trustsProject(`plugin settings (.agentao/${SWITCHES_FILE})`);
  const schema = z.record(z.string(), z.union([z.boolean(), z.object({ disabled: z.optional(z.boolean()) })]));
  const switches = new Map<string, boolean>();
  for (const path of [own, trusted && project]) {
    try {
      for (const [name, value] of Object.entries(path && readJsonFile(path, schema) || {})) {
        switches.set(name, typeof value === "boolean" ? value : !value.disabled);
      }
    } catch (error) {
      context.warn(`Skipped a file that turns plugins off: ${messageOf(error)}`);
    }
  }
  return switches;
}
