import { basename, extname, join, parse, resolve } from "node:path";
import type { Json, JsonObject } from "../../base/json.ts";
import { isWithin } from "../../base/paths.ts";
import { parseJsonDocument } from "../../config/documents/documents.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import type { Places } from "../../core/places.ts";
import { withoutComments } from "../../libs/config_formats.ts";
import { lstatIfPresent, statIfPresent } from "../../os/files.ts";
import { readAgents } from "../agents/agent_file.ts";
import { createDefinition, parseDefinition, readConfined, readEach } from "../definition_file.ts";
import { type DefinitionLocation, listNames } from "../folders.ts";
import type { Hook } from "../hooks/hook.ts";
import { parseHooks } from "../hooks/hook_file.ts";
import { findOperatorOnlyField, type McpServerConfig } from "../mcp/config.ts";
import { checkedServers, unwrapEntries } from "../mcp/config_file.ts";
import { expandFolderVariables, pluginFolders } from "../plugin_folders.ts";
import { findSkillFile, readSkills, skillFromDefinition } from "../skills/skill_file.ts";
import { withoutPluginScope } from "../tool_aliases.ts";
import { type Manifest, MANIFEST_FILES, parseManifest } from "./manifest.ts";
import type { Plugin, PluginCommand, PluginLocation } from "./plugin.ts";

const HOOKS_FILE = "hooks/hooks.json";
const MCP_FILE = ".mcp.json";

export function looksLikePlugin(folder: string): boolean {
  return [...MANIFEST_FILES, HOOKS_FILE, MCP_FILE, "skills", "agents", "commands", "SKILL.md"]
    .some((name) => statIfPresent(join(folder, name)));
}

/** Reads one plugin. It never throws: a plugin that cannot be used comes back as failed. */
export function loadPlugin(place: PluginLocation, places: Places): Plugin {
  const reader = new PluginReader(place, places);
  try {
    return reader.read();
  } catch (error) {
    return reader.failed(messageOf(error));
  }
}

class PluginReader {
  readonly #place: PluginLocation;
  readonly #folders: Places;
  readonly #warnings: string[] = [];
  readonly #warn = (message: string) => void this.#warnings.push(message);
  #root: string;
  #manifest: Manifest;
  #mentionsPreToolUse = false;
  /** Claude Code's manifest adds skills, hooks and servers to those at the default paths. Ours replaces them. */
  #addsToDefaults = false;

  constructor(place: PluginLocation, places: Places) {
    this.#place = place;
    this.#folders = places;
    this.#root = place.root;
    this.#manifest = { name: place.folderName };
  }

  read(): Plugin {
    if (!statIfPresent(this.#root)?.isDirectory) throw invalidInput(`The folder ${this.#root} does not exist`);
    this.#root = Deno.realPathSync(this.#root);
    if (!looksLikePlugin(this.#root)) {
      throw invalidInput(`${this.#root} has no plugin.json, and no skills, agents, commands, hooks or MCP servers`);
    }
    // This is read first, so that a plugin that fails to load is still known to have had a PreToolUse hook.
    this.#readText(join(this.#root, HOOKS_FILE));
    const path = MANIFEST_FILES.map((name) => join(this.#root, name)).find((path) => statIfPresent(path));
    if (path) this.#manifest = parseManifest(this.#readJson(path), path, this.#warn);
    this.#addsToDefaults = path !== join(this.#root, "plugin.json");
    const hooks = this.#hooks();
    const skills = this.#qualifyNames(readSkills(this.#skillFolders(), this.#warn), "skill");
    const agentFiles = this.#files(this.#manifest.agents, "agents");
    const agents = this.#qualifyNames(readAgents(agentFiles, this.#warn), "sub-agent");
    const commands = this.#qualifyNames(this.#commands(), "command");
    const unscoped = (pattern: string) => withoutPluginScope(pattern, this.#manifest.name);
    return {
      ...this.#identity(),
      status: "ok",
      skills: skills.map((skill) => ({ ...skill, body: this.#expandFolderVariables(skill.body) })),
      agents: agents.map((agent) => ({
        ...agent,
        instructions: this.#expandFolderVariables(agent.instructions),
        tools: agent.tools?.map(unscoped),
        disallowedTools: agent.disallowedTools?.map(unscoped),
      })),
      commands: commands.map((command) => ({ ...command, body: this.#expandFolderVariables(command.body) })),
      hooks,
      mcpServers: this.#mcpServers(),
      errors: [],
    };
  }

  failed(error: string): Plugin {
    const identity = this.#identity();
    const blockEveryCall: Hook = {
      type: "broken",
      problem: `the plugin could not be loaded: ${error}`,
      event: "PreToolUse",
      plugin: identity.name,
      pluginRoot: this.#root,
      timeoutMs: 0,
      advisory: false,
      dialect: "agentao",
    };
    const hooks = this.#mentionsPreToolUse ? [blockEveryCall] : [];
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
    return this.#readJsonBlocks("hooks", HOOKS_FILE)
      .flatMap(({ document, source }) => parseHooks(document, { ...owner, source }));
  }

  #mcpServers(): Record<string, McpServerConfig> {
    const expand = (_: string, value: unknown) =>
      typeof value === "string" ? this.#expandFolderVariables(value) : value;
    const inCheckout = this.#place.source === "project";
    const servers = this.#readJsonBlocks("mcpServers", MCP_FILE)
      .map(({ document, source }) => unwrapEntries(JSON.parse(JSON.stringify(document), expand), source))
      .flatMap((file) => Object.entries(checkedServers(file, this.#warn)));
    return Object.fromEntries(servers.filter(([name, config]) => {
      const field = inCheckout && findOperatorOnlyField(config);
      if (field) this.#warn(`Skipped the MCP server "${name}": a project's plugin cannot set ${field}`);
      return !field;
    }));
  }

  #skillFolders(): DefinitionLocation[] {
    const defaultPath = join(this.#root, "skills");
    // A plugin may be a single skill.
    if (this.#manifest.skills === undefined && !statIfPresent(defaultPath)) return [this.#location(this.#root)];
    const folders = [...this.#addsToDefaults ? [defaultPath] : [], ...this.#paths(this.#manifest.skills, "skills")]
      .flatMap((path) => findSkillFile(path, this.#warn) ? [this.#location(path)] : this.#entries(path));
    return [...new Map(folders.map((folder) => [folder.path, folder])).values()];
  }

  #commands(): PluginCommand[] {
    const declared = this.#manifest.commands;
    if (declared === undefined || typeof declared === "string" || Array.isArray(declared)) {
      const files = this.#files(declared, "commands").filter(({ path }) => extname(path).toLowerCase() === ".md");
      return readEach(files, this.#warn, ({ path, group }) => this.#command(group + parse(path).name, path));
    }
    return Object.entries(declared).map(([name, entry]) => {
      const { source, content, ...overrides } = typeof entry === "string" ? { source: entry } : entry;
      if ((source === undefined) === (content === undefined)) {
        throw invalidInput(`The command "${name}" needs either a source or a content`);
      }
      return { ...this.#command(name, source && this.#resolveDeclared(source), content), ...overrides };
    });
  }

  /** A command from the Markdown file at `path`, or else from `content`. */
  #command(name: string, path: string | undefined, content = ""): PluginCommand {
    const file = path
      ? parseDefinition(readConfined(path, this.#root) ?? "", path, this.#warn)
      : createDefinition({}, content);
    return { ...skillFromDefinition(file, name), argumentHint: file.text("argument-hint"), source: "plugin", path };
  }

  /** Puts the plugin's name before each, and keeps the first of two that have the same name. */
  #qualifyNames<T extends { name: string; path?: string }>(definitions: readonly T[], kind: string): T[] {
    const kept = new Map<string, T>();
    for (const definition of definitions) {
      const name = `${this.#manifest.name}:${definition.name}`;
      if (kept.has(name)) this.#warn(`Skipped ${definition.path}: there is already a ${kind} named "${name}"`);
      else kept.set(name, { ...definition, name });
    }
    return [...kept.values()];
  }

  /** The JSON that a manifest's key holds or points to. */
  #readJsonBlocks(key: "hooks" | "mcpServers", defaultName: string): { document: Json; source: string }[] {
    const declared = this.#manifest[key];
    const entries = [declared ?? []].flat().map((entry) =>
      typeof entry === "string" ? this.#resolveDeclared(entry) : entry
    );
    const defaultPath = join(this.#root, defaultName);
    if ((declared === undefined || this.#addsToDefaults) && statIfPresent(defaultPath)) entries.unshift(defaultPath);
    return [...new Set(entries)].map((entry) =>
      typeof entry === "string"
        ? { document: this.#readJson(entry), source: entry }
        : { document: entry as JsonObject, source: `plugin.json: ${key}` }
    );
  }

  /** A file's `group` names the subfolders that it is in, as in `git:`. Linked subfolders are not entered. */
  #files(declared: string | string[] | undefined, defaultName: string): (DefinitionLocation & { group: string })[] {
    const below = (folder: string, group: string): (DefinitionLocation & { group: string })[] =>
      this.#entries(folder).flatMap((entry) =>
        lstatIfPresent(entry.path)?.isDirectory
          ? below(entry.path, `${group}${basename(entry.path)}:`)
          : { ...entry, group }
      );
    return this.#paths(declared, defaultName).flatMap((path) =>
      statIfPresent(path)?.isFile ? { ...this.#location(path), group: "" } : below(path, "")
    );
  }

  #paths(declared: string | string[] | undefined, defaultName: string): string[] {
    return declared === undefined
      ? [join(this.#root, defaultName)]
      : [declared].flat().map((path) => this.#resolveDeclared(path));
  }

  #resolveDeclared(path: string): string {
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

  #entries(folder: string): DefinitionLocation[] {
    return listNames(folder, this.#warn).map((name) => this.#location(join(folder, name)));
  }

  #location(path: string): DefinitionLocation {
    return { path, source: "plugin", boundary: this.#root };
  }

  #readText(path: string): string {
    const text = readConfined(path, this.#root) ?? "";
    this.#mentionsPreToolUse ||= /pre.?tool/i.test(text);
    return text;
  }

  #readJson(path: string): Json {
    const document = parseJsonDocument(withoutComments(this.#readText(path)), path);
    // Programs that write these files put null where a person would leave the key out.
    return JSON.parse(JSON.stringify(document), (_, value) => value ?? undefined) ?? null;
  }

  #expandFolderVariables(text: string): string {
    return expandFolderVariables(text, pluginFolders(this.#manifest.name, this.#root, this.#folders));
  }
}
