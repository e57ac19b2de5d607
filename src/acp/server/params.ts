// Schemas for the params that we read differently from the ACP library. The library validates all others.
import { isAbsolute } from "node:path";
import { resolveWorkingDirectory } from "../../config/places.ts";
import { messageOf } from "../../core/errors.ts";
import type { McpServerConfig } from "../../extensions/mcp/config.ts";
import * as z from "../../libs/zod.ts";
import { invalidParams } from "./errors.ts";

const text = z.string().check(z.minLength(1));
const capability = z.nullish(z.object({}));

/** A capability that we cannot read counts as absent. */
export const initializeParams = z.object({
  protocolVersion: z.int(),
  clientCapabilities: z.nullish(z.object({
    session: z.catch(z.nullish(z.object({ notices: capability })), undefined),
    elicitation: z.catch(z.nullish(z.object({ form: capability })), undefined),
  })),
});

export type ClientCapabilities = NonNullable<z.infer<typeof initializeParams>["clientCapabilities"]>;

/** Existing clients leave out the lists that are empty. */
const pairs = z.nullish(z.array(z.object({ name: text, value: z.string() })));
const injectedServers = z.array(z.union([
  z.object({
    type: z.nullish(z.literal("stdio")),
    name: text,
    command: text,
    args: z.nullish(z.array(z.string())),
    env: pairs,
  }),
  z.object({ type: z.enum(["http", "sse"]), name: text, url: text, headers: pairs }),
]));

export const sessionParams = z.object({ sessionId: text });
export const modeParams = z.object({ sessionId: text, modeId: text });
export const newSessionParams = z.object({ cwd: text, mcpServers: injectedServers });
export const storedSessionParams = z.object({ sessionId: text, cwd: text, mcpServers: z.nullish(injectedServers) });

export type SessionSetup = Omit<z.infer<typeof storedSessionParams>, "sessionId">;

/** Strict, so that a client which sends a key or a URL along learns that neither is used. */
export const configOptionParams = z.strictObject({
  sessionId: text,
  configId: z.enum(["model", "mode"]),
  type: z.nullish(z.string()),
  value: z.string().check(z.trim(), z.minLength(1)),
  _meta: z.optional(z.unknown()),
});

export function requireAbsolute(cwd: string): string {
  if (!isAbsolute(cwd)) throw invalidParams(`cwd must be an absolute path, not "${cwd}"`);
  return cwd;
}

/** The real path of a session's folder. */
export function resolveFolder(cwd: string): string {
  try {
    return resolveWorkingDirectory(requireAbsolute(cwd));
  } catch (error) {
    throw invalidParams(messageOf(error));
  }
}

/** Only these fields are taken, so a client cannot mark a server as trusted. */
export function injectedMcpServers({ mcpServers }: SessionSetup): Record<string, McpServerConfig> {
  const byName = (list: z.infer<typeof pairs>) => Object.fromEntries((list ?? []).map((it) => [it.name, it.value]));
  return Object.fromEntries((mcpServers ?? []).map((server) => [
    server.name,
    "url" in server
      ? { type: server.type, url: server.url, headers: byName(server.headers) }
      : { command: server.command, args: server.args ?? [], env: byName(server.env) },
  ]));
}
