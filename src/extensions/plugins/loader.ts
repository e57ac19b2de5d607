import { basename, extname, join, resolve } from "node:path";
import type { Json, JsonObject } from "../../base/json.ts";
import { isWithin } from "../../base/paths.ts";
import { parseJson } from "../../config/documents/documents.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import type { Places } from "../../core/places.ts";
import { withoutComments } from "../../libs/json_comments.ts";
import { lstatIfPresent, statIfPresent } from "../../os/files.ts";
import { readAgents } from "../agents/agent_file.ts";
import { type DefinitionFile, definitionOf, parseDefinition, readConfined, readEach } from "../definition_file.ts";
import { type Location, namesIn } from "../folders.ts";
import type { Hook } from "../hooks/hook.ts";
import { parseHooks } from "../hooks/hook_file.ts";
import { type McpServerConfig, operatorFieldIn } from "../mcp/config.ts";
import { checkedServers, entriesIn } from "../mcp/config_file.ts";
import { foldersOf, withFolders } from "../plugin_folders.ts";
import { readSkills, skillFileIn, skillOf } from "../skills/skill_file.ts";
import { withoutPluginScope } from "../tool_aliases.ts";
import { type Manifest, MANIFEST_FILES, parseManifest } from "./manifest.ts";
import type { Plugin, PluginCommand, PluginPlace } from "./plugin.ts";

const HOOKS_FILE = "hooks/hooks.json";
const MCP_FILE = ".mcp.json";

export function looksLikePlugin(folder: string): boolean {
  return [...MANIFEST_FILES, HOOKS_FILE, MCP_FILE, "skills", "agents", "commands", "SKILL.md"]
    .some((name) => statIfPresent(join(folder, name)));
}

/** Reads one plugin. It never throws: a plugin that cannot be used comes back as failed. */
export function loadPlugin(place: PluginPlace, places: Places): Plugin {
  const reader = new PluginReader(place, places);
  try {
    return reader.read();
  } catch (error) {
    return reader.failed(messageOf(error));
  }
}

class PluginReader {
  readonly #place: PluginPlace;
  readonly #places: Places;
  readonly #warnings: string[] = [];
  readonly #warn = (message: string) => void this.#warnings.push(message);
  #root: string;
  #manifest: Manifest;
  #meantToGuard = false;
  /** Claude Code's manifest adds skills, hooks and servers to the usual ones, where our own replaces them. */
  #keepsUsual = false;

  constructor(place: PluginPlace, places: Places) {
    this.#place = place;
    this.#places = places;
    this.#root = place.root;
    this.#manifest = { name: place.folderName };
  }

  read(): Plugin {
    if (!statIfPresent(this.#root)?.isDirectory) throw invalidInput(`The folder ${this.#root} does not exist`);
    this.#root = Deno.realPathSync(this.#root);
    if (!looksLikePlugin(this.#root)) {
      throw invalidInput(`${this.#root} has no plugin.json, and no skills, agents, commands, hooks or MCP servers`);
    }
    // Read before anything can fail, so that a failed plugin is still known to have had a guard.
    this.#text(join(this.#root, HOOKS_FILE));
    const path = MANIFEST_FILES.map((name) => join(this.#root, name)).find((path) => statIfPresent(path));
    if (path) this.#manifest = parseManifest(this.#document(path), path, this.#warn);
    this.#keepsUsual = path !== join(this.#root, "plugin.json");
    const hooks = this.#hooks();
    const skills = this.#named(readSkills(this.#skillFolders(), this.#warn), "skill");
    const agents = this.#named(readAgents(this.#files(this.#manifest.agents, "agents"), this.#warn), "sub-agent");
    const commands = this.#named(this.#commands(), "command");
    const unscoped = (pattern: string) => withoutPluginScope(pattern, this.#manifest.name);
    return {
      ...this.#identity(),
      status: "ok",
      skills: skills.map((skill) => ({ ...skill, body: this.#withFolders(skill.body) })),
      agents: agents.map((agent) => ({
        ...agent,
        instructions: this.#withFolders(agent.instructions),
        tools: agent.tools?.map(unscoped),
        disallowedTools: agent.disallowedTools?.map(unscoped),
      })),
      commands: commands.map((command) => ({ ...command, body: this.#withFolders(command.body) })),
      hooks,
      mcpServers: this.#mcpServers(),
      errors: [],
    };
  }

  failed(error: string): Plugin {
    const identity = this.#identity();
    const standIn: Hook = {
      type: "broken",
      problem: `the plugin could not be loaded: ${error}`,
      event: "PreToolUse",
      plugin: identity.name,
      pluginRoot: this.#root,
      timeoutMs: 0,
      advisory: false,
      dialect: "agentao",
    };
    const hooks = this.#meantToGuard ? [standIn] : [];
    return {
      ...identity,
      status: "failed",
      skills: [],
      agents: [],
      commands: [],
      hooks,
      mcpServers: {},
      errors: [error],
    };
  }

  #identity() {
    const { name, version, description } = this.#manifest;
    const { source, marketplace } = this.#place;
    const qualifiedName = marketplace ? `${name}@${marketplace}` : name;
    return {
      name,
      version,
      description,
      source,
      marketplace,
      qualifiedName,
      root: this.#root,
      warnings: this.#warnings,
    };
  }

  #hooks(): Hook[] {
    const owner = { plugin: this.#manifest.name, pluginRoot: this.#root, warn: this.#warn };
    return this.#blocks("hooks", HOOKS_FILE)
      .flatMap(({ document, source }) => parseHooks(document, { ...owner, source }));
  }

  #mcpServers(): Record<string, McpServerConfig> {
    const expand = (_: string, value: unknown) => typeof value === "string" ? this.#withFolders(value) : value;
    const inCheckout = this.#place.source === "project";
    const servers = this.#blocks("mcpServers", MCP_FILE).flatMap(({ document, source }) => {
      return Object.entries(
        checkedServers(entriesIn(JSON.parse(JSON.stringify(document), expand), source), this.#warn),
      );
    });
    return Object.fromEntries(servers.filter(([name, config]) => {
      const field = inCheckout && operatorFieldIn(config);
      if (field) this.#warn(`Skipped the MCP server "${name}": a project's plugin cannot set ${field}`);
      return !field;
    }));
  }

  #skillFolders(): Location[] {
    const usual = join(this.#root, "skills");
    // A plugin may be a single skill.
    if (this.#manifest.skills === undefined && !statIfPresent(usual)) return [this.#location(this.#root)];
    const folders = [...this.#keepsUsual ? [usual] : [], ...this.#paths(this.#manifest.skills, "skills")]
      .flatMap((path) => skillFileIn(path, this.#warn) ? [this.#location(path)] : this.#entries(path));
    return [...new Map(folders.map((folder) => [folder.path, folder])).values()];
  }

  #commands(): PluginCommand[] {
    const declared = this.#manifest.commands;
    if (declared === undefined || typeof declared === "string" || Array.isArray(declared)) {
      const files = this.#files(declared, "commands").filter(({ path }) => extname(path).toLowerCase() === ".md");
      return readEach(
        files,
        this.#warn,
        ({ path, group }) => commandOf(group + basename(path, extname(path)), this.#markdown(path), path),
      );
    }
    return Object.entries(declared).map(([name, entry]) => {
      const { source, content, ...facts } = typeof entry === "string" ? { source: entry } : entry;
      if ((source === undefined) === (content === undefined)) {
        throw invalidInput(`The command "${name}" needs either a source or a content`);
      }
      const path = source && this.#declared(source);
      const file = path ? this.#markdown(path) : definitionOf({}, content ?? "");
      return { ...commandOf(name, file, path), ...facts };
    });
  }

  /** Puts the plugin's name before each, and keeps the first of two with one name. */
  #named<T extends { name: string; path?: string }>(definitions: readonly T[], kind: string): T[] {
    const kept = new Map<string, T>();
    for (const definition of definitions) {
      const name = `${this.#manifest.name}:${definition.name}`;
      if (kept.has(name)) this.#warn(`Skipped ${definition.path}: there is already a ${kind} named "${name}"`);
      else kept.set(name, { ...definition, name });
    }
    return [...kept.values()];
  }

  /** The JSON that a manifest's key holds or points to. */
  #blocks(key: "hooks" | "mcpServers", usual: string): { document: Json; source: string }[] {
    const declared = this.#manifest[key];
    const entries = [declared ?? []].flat().map((entry) => typeof entry === "string" ? this.#declared(entry) : entry);
    const usualPath = join(this.#root, usual);
    if ((declared === undefined || this.#keepsUsual) && statIfPresent(usualPath)) entries.unshift(usualPath);
    return [...new Set(entries)].map((entry) =>
      typeof entry === "string"
        ? { document: this.#document(entry), source: entry }
        : { document: entry as JsonObject, source: `plugin.json: ${key}` }
    );
  }

  /** A file's `group` names the subfolders that it is in, as in `git:`. Linked subfolders are not entered. */
  #files(declared: string | string[] | undefined, usual: string): (Location & { group: string })[] {
    const below = (folder: string, group: string): (Location & { group: string })[] =>
      this.#entries(folder).flatMap((entry) =>
        lstatIfPresent(entry.path)?.isDirectory
          ? below(entry.path, `${group}${basename(entry.path)}:`)
          : { ...entry, group }
      );
    return this.#paths(declared, usual).flatMap((path) =>
      statIfPresent(path)?.isFile ? { ...this.#location(path), group: "" } : below(path, "")
    );
  }

  #paths(declared: string | string[] | undefined, usual: string): string[] {
    return declared === undefined ? [join(this.#root, usual)] : [declared].flat().map((path) => this.#declared(path));
  }

  #declared(path: string): string {
    if (!/^\.($|\/)/.test(path) || path.split(/[\\/]/).includes("..")) {
      throw invalidInput(`The path "${path}" in plugin.json must start with ./ and have no ..`);
    }
    const absolute = resolve(this.#root, path);
    if (!statIfPresent(absolute)) throw invalidInput(`The path "${path}" in plugin.json does not exist`);
    if (!isWithin(Deno.realPathSync(absolute), this.#root)) {
      throw invalidInput(`The path "${path}" in plugin.json is a link that leads out of the plugin`);
    }
    return absolute;
  }

  #entries(folder: string): Location[] {
    return namesIn(folder, this.#warn).map((name) => this.#location(join(folder, name)));
  }

  #location(path: string): Location {
    return { path, source: "plugin", boundary: this.#root };
  }

  #text(path: string): string {
    const text = readConfined(path, this.#root) ?? "";
    this.#meantToGuard ||= /pre.?tool/i.test(text);
    return text;
  }

  #document(path: string): Json {
    const document = parseJson(withoutComments(this.#text(path)), path);
    // Programs that write these files put null where a person would leave the key out.
    return JSON.parse(JSON.stringify(document), (_, value) => value ?? undefined) ?? null;
  }

  #markdown(path: string): DefinitionFile {
    return parseDefinition(readConfined(path, this.#root) ?? "", path, this.#warn);
  }

  #withFolders(text: string): string {
    return withFolders(text, foldersOf(this.#manifest.name, this.#root, this.#places));
  }
}

function commandOf(name: string, file: DefinitionFile, path: string | undefined): PluginCommand {
  return { ...skillOf(file, name), argumentHint: file.text("argument-hint"), source: "plugin", path };
}
