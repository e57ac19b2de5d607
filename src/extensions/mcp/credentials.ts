import { absolutePath } from "../../base/paths.ts";
import { keyCommandSource } from "../../config/key_command.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import {
  type AuthProvider,
  ClientCredentialsProvider,
  CrossAppAccessProvider,
  type FetchLike,
  type OAuthClientProvider,
  PrivateKeyJwtProvider,
  requestJwtAuthorizationGrant,
} from "../../libs/mcp_client.ts";
import { readText } from "../../os/files.ts";
import { isSecretName } from "../../policy/secrets/names.ts";
import type { McpOAuthConfig, McpServerConfig } from "./config.ts";

/** Tells the redactor the secrets that are written in an entry, since a server may well echo them. */
export function learnSecrets({ env, headers, url, oauth }: McpServerConfig, { redactor }: ExtensionContext): void {
  const named = [...Object.entries({ ...env, ...headers }), ...URL.parse(url ?? "")?.searchParams ?? []];
  for (const [name, value] of named) {
    if (/authorization$|^cookie$/i.test(name) || isSecretName(`_${name.replaceAll("-", "_").toUpperCase()}`)) {
      redactor.add(String(value).replace(/^(bearer|basic|token) +/i, ""));
    }
  }
  for (const secret of [oauth?.client_secret, oauth?.id_token]) if (secret) redactor.add(secret);
}

export function clientCertificateOf(
  { client_cert, client_key }: McpServerConfig,
  host: ExtensionContext,
): { cert: string; key: string } | undefined {
  if (client_cert === undefined) return undefined;
  return {
    cert: readPem("client_cert", client_cert, host),
    key: readPem("client_key", client_key ?? client_cert, host),
  };
}

/** What gives a connection its bearer token, and a new one after a 401. `signal` ends a token command. */
export function tokenProviderOf(
  { token_command, oauth }: McpServerConfig,
  host: ExtensionContext,
  { fetch, signal }: { fetch: FetchLike; signal: AbortSignal },
): AuthProvider | OAuthClientProvider | undefined {
  if (oauth) return maskingItsTokens(oauthProvider(oauth, host, fetch), host);
  return token_command === undefined ? undefined : commandProvider(token_command, host, signal);
}

function commandProvider(command: string, host: ExtensionContext, signal: AbortSignal): AuthProvider {
  const source = keyCommandSource(command, host);
  let token: string | undefined;
  let running: Promise<string> | undefined;

  async function run(): Promise<string> {
    try {
      token = await source(signal);
      host.redactor.add(token);
      return token;
    } finally {
      running = undefined;
    }
  }

  // Calls that are refused together share one run of the command.
  return {
    token: async () => await running ?? token ?? await (running ??= run()),
    onUnauthorized: async () => void await (running ??= run()),
  };
}

function oauthProvider(config: McpOAuthConfig, host: ExtensionContext, fetchFn: FetchLike): OAuthClientProvider {
  const shared = { clientId: config.client_id, scope: config.scope, expectedIssuer: config.issuer, logger: {} };
  const { private_key_file, algorithm = "RS256", client_secret: clientSecret = "" } = config;
  if (private_key_file !== undefined) {
    const privateKey = readPem("oauth.private_key_file", private_key_file, host);
    return new PrivateKeyJwtProvider({ ...shared, privateKey, algorithm });
  }
  const { id_token: idToken, idp_token_endpoint: tokenEndpoint, idp_client_id: clientId } = config;
  if (!idToken || !tokenEndpoint || !clientId) return new ClientCredentialsProvider({ ...shared, clientSecret });
  return new CrossAppAccessProvider({
    ...shared,
    clientSecret,
    async assertion({ authorizationServerUrl: audience, resourceUrl: resource, scope = config.scope }) {
      const exchange = { tokenEndpoint, idToken, clientId, audience, resource, scope, fetchFn };
      return (await requestJwtAuthorizationGrant(exchange)).jwtAuthGrant;
    },
  });
}

function maskingItsTokens(provider: OAuthClientProvider, host: ExtensionContext): OAuthClientProvider {
  const save = provider.saveTokens.bind(provider);
  provider.saveTokens = (tokens) => {
    for (const token of [tokens.access_token, tokens.refresh_token]) if (token) host.redactor.add(token);
    return save(tokens);
  };
  return provider;
}

function readPem(field: string, path: string, host: ExtensionContext): string {
  const file = absolutePath(path, host);
  const text = readText(file);
  if (text === undefined) throw new Error(`${field}: there is no file ${file}`);
  if (!text.includes("-----BEGIN ")) throw new Error(`${field}: ${file} is not a PEM file`);
  return text;
}
