import { basename, join } from "node:path";
import { readJsonFile } from "../../config/documents/documents.ts";
import { messageOf } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import * as z from "../../libs/zod.ts";
import { statIfPresent } from "../../os/files.ts";
import { namesIn } from "../folders.ts";
import type { PluginScope } from "./discover.ts";
import { loadPlugin, looksLikePlugin } from "./loader.ts";
import type { Plugin, PluginPlace } from "./plugin.ts";

const SWITCHES_FILE = "plugins_config.json";

/** Loads the plugins that are not turned off. Of two with one name, the later stays. */
export async function loadPlugins(
  surroundings: OperatorContext,
  scopes: readonly PluginScope[],
  directories: readonly string[],
): Promise<Plugin[]> {
  const switches = scopes.length > 0 ? await readSwitches(surroundings) : new Map<string, boolean>();
  const load = (place: PluginPlace) => loadPlugin(place, surroundings);
  const installed = scopes.flatMap((scope) => placesIn(scope, surroundings.warn)).map(load)
    .filter(({ name, qualifiedName }) => switches.get(qualifiedName) ?? switches.get(name) ?? true);
  const named = directories.map((root) => load({ root, source: "inline", folderName: basename(root) }));
  return [...new Map([...installed, ...named].map((plugin) => [plugin.name, plugin])).values()];
}

/** `<plugin>/`, `local/<plugin>/`, or `<marketplace>/<plugin>/<version>/`. */
function placesIn({ folder, source }: PluginScope, warn: (message: string) => void): PluginPlace[] {
  const foldersIn = (parent: string) =>
    namesIn(parent, warn).map((name) => join(parent, name)).filter((path) => statIfPresent(path)?.isDirectory);
  return foldersIn(join(folder, "plugins")).flatMap((top): PluginPlace[] => {
    const marketplace = basename(top);
    if (marketplace !== "local" && looksLikePlugin(top)) return [{ root: top, source, folderName: marketplace }];
    return foldersIn(top).flatMap((plugin) => {
      const root = marketplace === "local" || looksLikePlugin(plugin) ? plugin : newest(foldersIn(plugin));
      return root ? { root, source, marketplace, folderName: basename(plugin) } : [];
    });
  });
}

function newest(versions: readonly string[]): string | undefined {
  // Padding makes text order the order of numbers, and the final mark puts 1.0.0 after 1.0.0-beta.
  const key = (path: string) => {
    const [, release = "", rest] = /^v?([\d.]*)(.*)/s.exec(basename(path))!;
    return `${release} ${rest || "~"}`.replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  };
  return versions.toSorted((a, b) => key(a) < key(b) ? -1 : 1).at(-1);
}

/** Which plugins are on or off, by name. To turn off the user's guard widens rights, so a project needs trust for it. */
async function readSwitches(surroundings: OperatorContext): Promise<Map<string, boolean>> {
  const own = surroundings.agentaoHome && join(surroundings.agentaoHome, SWITCHES_FILE);
  const project = join(surroundings.workingDirectory, ".agentao", SWITCHES_FILE);
  const trusted = project !== own && statIfPresent(project) &&
    await surroundings.trustsProject(`plugin settings (.agentao/${SWITCHES_FILE})`);
  const schema = z.record(z.string(), z.union([z.boolean(), z.object({ disabled: z.optional(z.boolean()) })]));
  const switches = new Map<string, boolean>();
  for (const path of [own, trusted && project]) {
    try {
      for (const [name, value] of Object.entries(path && readJsonFile(path, schema) || {})) {
        switches.set(name, typeof value === "boolean" ? value : !value.disabled);
      }
    } catch (error) {
      surroundings.warn(`Skipped a file that turns plugins off: ${messageOf(error)}`);
    }
  }
  return switches;
}
