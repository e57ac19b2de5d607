import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { Warn } from "../../base/warnings.ts";
import { parseJsonDocument } from "../../config/documents/documents.ts";
import { createFieldLocator } from "../../config/documents/positions.ts";
import { parseWithCoercion, type Source, validationError } from "../../config/documents/validation.ts";
import { messageOf } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import { withoutComments } from "../../libs/config_formats.ts";
import { readText } from "../../os/files.ts";
import { findOperatorOnlyField, type McpServerConfig, mcpServerSchema } from "./config.ts";

type Servers = Record<string, McpServerConfig>;

/** A file's entries, not yet checked, and where in the file each field is. */
export type McpFile = { entries: JsonObject; source: Source };

const WRAPPERS = ["mcpServers", "servers", "mcp_servers"];

/** Other clients' names for our fields. */
const ALIASES = new Map([
  ["transport", "type"],
  ["transportType", "type"],
  ["serverUrl", "url"],
  ["httpUrl", "url"],
  ["environment", "env"],
  ["http_headers", "headers"],
]);

/** Other clients' fields that only describe a server or widen its rights, and so are safe to ignore. */
const IGNORED =
  /^(name|title|description|notes?|icons?|autoApprove|alwaysAllow|alwaysLoad|optional|gallery|version|source)$|^(_|\/\/|\$comment)/;

/** The user's servers, and those that a trusted project adds. What cannot be used is reported and left out. */
export async function serversInFiles(
  paths: { user?: string; project?: string },
  { trustsProject, warn }: Pick<OperatorContext, "trustsProject" | "warn">,
): Promise<Servers> {
  const userFile = readOrWarn(paths.user, warn);
  const projectFile = readOrWarn(paths.project, warn);
  const userServers = checkedServers(userFile, warn);
  const names = Object.keys(projectFile.entries);
  if (names.length === 0) return userServers;
  if (!await trustsProject(`MCP servers in .agentao/mcp.json (${oneLine(names.join(", "), 200)})`)) return userServers;

  const added = Object.entries(checkedServers(projectFile, warn)).filter(([name, config]) => {
    const field = findOperatorOnlyField(config);
    const objection = Object.hasOwn(userFile.entries, name)
      ? `${paths.user} has one of that name, which wins`
      : field && `a project cannot set ${field}; move the entry to your own mcp.json or to the spec`;
    if (objection) warn(`Skipped the MCP server "${name}" in ${paths.project}: ${objection}`);
    return !objection;
  });
  return { ...userServers, ...Object.fromEntries(added) };
}

/** Reads a list of servers, with or without a wrapper such as `mcpServers`. Throws if the file is malformed. */
export function readMcpFile(path: string): McpFile {
  const text = withoutComments(readText(path) ?? "");
  return unwrapEntries(text.trim() ? parseJsonDocument(text, path) : {}, createFieldLocator(text, path));
}

export function unwrapEntries(document: Json, places: Source): McpFile {
  const wrapper = isJsonObject(document) ? WRAPPERS.filter((key) => Object.hasOwn(document, key)).slice(0, 1) : [];
  const entries = isJsonObject(document) && wrapper[0] ? document[wrapper[0]] : document;
  if (!isJsonObject(entries)) {
    const message = 'expected servers by name, as in {"mcpServers": {"docs": {...}}}';
    throw validationError([{ path: wrapper, message }], places);
  }
  const { $schema: _schema, ...servers } = entries;
  return { entries: servers, source: (field) => typeof places === "string" ? places : places([...wrapper, ...field]) };
}

/** The entries that can be used. A faulty one is reported and skipped, or thrown if it is marked `required`. */
export function checkedServers({ entries, source }: McpFile, warn: Warn): Servers {
  return Object.fromEntries(
    Object.entries(entries).flatMap(([name, entry]) => {
      const place: Source = (field) => `${typeof source === "string" ? source : source([name, ...field])}: ${name}`;
      try {
        if (isJsonObject(entry) && isJsonObject(entry.oauth) && entry.oauth.callbackPort) {
          const message =
            "sign-in through a browser is not supported; use headers, token_command or client credentials";
          throw validationError([{ path: ["oauth"], message }], place);
        }
        return [[name, parseWithCoercion(mcpServerSchema, normalizeEntry(entry), place)]];
      } catch (error) {
        if (isJsonObject(entry) && /^(true|yes|on)$/i.test(String(entry.required))) throw error;
        warn(`Skipped an MCP server: ${messageOf(error)}`);
        return [];
      }
    }),
  );
}

function readOrWarn(path: string | undefined, warn: Warn): McpFile {
  try {
    if (path) return readMcpFile(path);
  } catch (error) {
    warn(`Skipped a file of MCP servers: ${messageOf(error)}`);
  }
  return { entries: {}, source: "" };
}

function normalizeEntry(entry: Json | undefined): Json | undefined {
  if (!isJsonObject(entry)) return entry;
  const { enabled, ...fields }: Record<string, Json | undefined> = Object.fromEntries(
    Object.entries(entry)
      .filter(([key, value]) => value !== null && !IGNORED.test(key))
      .map(([key, value]) => [ALIASES.get(key) ?? key, value]),
  );
  if (/^(false|no|off)$/i.test(String(enabled))) fields.disabled = true;
  if (fields.type === "local" || fields.type === "remote") delete fields.type;
  if (String(fields.tools) === "*") delete fields.tools;
  const { command, args } = fields;
  return Array.isArray(command) && !args ? { ...fields, command: command[0], args: command.slice(1) } : fields;
}
