import { absolutePath } from "../../base/paths.ts";
import type { Places } from "../../core/places.ts";
import * as z from "../../libs/zod.ts";

/** How to sign in to an MCP server with OAuth client credentials. Give a secret or a private key. */
export type McpOAuthConfig = {
  client_id: string;
  client_secret?: string;
  /** A PKCS #8 PEM file whose key signs the client's assertion. */
  private_key_file?: string;
  /** The assertion's signing algorithm; `RS256` by default. */
  algorithm?: string;
  scope?: string;
  /** The only authorization server that may receive the credentials. */
  issuer?: string;
  /** For cross-app access: an OpenID Connect ID token, which the company's identity provider exchanges for a grant. */
  id_token?: string;
  /** The URL of that identity provider's token endpoint. */
  idp_token_endpoint?: string;
  /** Our client id at that identity provider. */
  idp_client_id?: string;
};

/** One MCP server, as it is written in `mcp.json` or in a spec. It has a `command` or a `url`. */
export type McpServerConfig = {
  /** `stdio`, `http` or `sse`. Without it, a `command` means `stdio` and a `url` means `http`. */
  type?: string;
  command?: string;
  args?: readonly (string | number | boolean)[];
  env?: Readonly<Record<string, string | number | boolean>>;
  cwd?: string;
  url?: string;
  headers?: Readonly<Record<string, string>>;
  /** Seconds. A number is the limit on starting; `request` is the limit on one call. */
  timeout?: number | { startup?: number; request?: number };
  /** Believe the server's annotations, and call its tools unasked unless it marks them destructive. */
  trust?: boolean;
  /** Fail the run if the server does not start. */
  required?: boolean;
  /** Keep the entry, but do not start the server. */
  disabled?: boolean;
  /** When the server wants a form filled in: `ask` the user (the default), send its `defaults`, or `decline`. */
  elicitation?: "ask" | "defaults" | "decline";
  /** A shell command that prints a bearer token. It is run again when the server answers 401. */
  token_command?: string;
  /** The PEM file of a client certificate. */
  client_cert?: string;
  /** The PEM file of that certificate's key, if it is not in the same file. */
  client_key?: string;
  oauth?: McpOAuthConfig;
};

/** The ways to reach a server. */
export type McpTransportKind = "stdio" | "http" | "sse";

/** Undefined if `type` names no transport that we know. */
export function transportKind({ type, command }: McpServerConfig): McpTransportKind | undefined {
  if (type === undefined) return command === undefined ? "http" : "stdio";
  const name = type.trim().toLowerCase().replace(/^streamable[-_]?/, "");
  return name === "stdio" || name === "http" || name === "sse" ? name : undefined;
}

/** Says why a well-typed entry cannot be used, such as fields that conflict. Undefined if it can. */
export function problemWith(config: McpServerConfig): string | undefined {
  const transport = transportKind(config);
  if (transport === undefined) return `type must be stdio, http or sse, not ${JSON.stringify(config.type)}`;
  if (config.command === undefined && config.url === undefined) return "give a command or a url";
  if (transport === "stdio") {
    if (config.command === undefined) return "a stdio server needs a command";
    const remote = (["token_command", "client_cert", "client_key", "oauth"] as const).find((key) => config[key]);
    return remote && `${remote} is for a server with a url; pass a stdio server its credentials in env`;
  }
  if (config.url === undefined) return `an ${transport} server needs a url`;
  if (config.client_key && !config.client_cert) return "client_key needs a client_cert";
  if (config.oauth && config.token_command) return "give oauth or token_command, not both";
  if (config.oauth && (config.oauth.client_secret === undefined) === (config.oauth.private_key_file === undefined)) {
    return "oauth needs either a client_secret or a private_key_file";
  }
  const { id_token, idp_token_endpoint, idp_client_id, client_secret } = config.oauth ?? {};
  const crossApp = [id_token, idp_token_endpoint, idp_client_id];
  if (crossApp.some(Boolean) && ![...crossApp, client_secret].every(Boolean)) {
    return "cross-app access needs all of oauth's id_token, idp_token_endpoint, idp_client_id and client_secret";
  }
}

/** The first field that only the operator may set, since a checkout could use it to send the machine's credentials. */
export function findOperatorOnlyField(config: McpServerConfig): string | undefined {
  const field = (["token_command", "client_cert", "client_key"] as const).find((key) => config[key] !== undefined);
  return field ?? (config.oauth?.private_key_file === undefined ? undefined : "oauth.private_key_file");
}

/** The files that hold these servers' private keys, as absolute paths. Commands must not read them. */
export function keyFilesOf(servers: Readonly<Record<string, McpServerConfig>>, places: Places): string[] {
  return Object.values(servers)
    .flatMap(({ client_key, client_cert, oauth }) => [client_key ?? client_cert, oauth?.private_key_file])
    .flatMap((path) => path ? [absolutePath(path, places)] : []);
}

/** Built on first use, since most specs name no server. */
export const mcpServerSchema: z.ZodMiniType<McpServerConfig> = z.lazy(() => {
  const text = z.optional(z.string().check(z.minLength(1)));
  const scalar = z.union([z.string(), z.number(), z.boolean()]);
  const seconds = z.number().check(z.positive());
  const flag = z.optional(z.boolean());
  return z.strictObject({
    type: text,
    command: text,
    args: z.optional(z.array(scalar)),
    env: z.optional(z.record(z.string(), scalar)),
    cwd: text,
    url: text,
    headers: z.optional(z.record(z.string(), z.string())),
    timeout: z.optional(
      z.union([seconds, z.strictObject({ startup: z.optional(seconds), request: z.optional(seconds) })]),
    ),
    trust: flag,
    required: flag,
    disabled: flag,
    elicitation: z.optional(z.enum(["ask", "defaults", "decline"])),
    token_command: text,
    client_cert: text,
    client_key: text,
    oauth: z.optional(z.strictObject({
      client_id: z.string(),
      client_secret: text,
      private_key_file: text,
      algorithm: text,
      scope: text,
      issuer: text,
      id_token: text,
      idp_token_endpoint: text,
      idp_client_id: text,
    })),
  }).check((context) => {
    const message = context.issues.length === 0 ? problemWith(context.value) : undefined;
    if (message) context.issues.push({ code: "custom", message, input: context.value });
  });
});
