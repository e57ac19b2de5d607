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
import { isSecretKey, isSecretName } from "../../policy/secrets/names.ts";
import { secretsInFields, secretsInUrl, withoutScheme } from "../../policy/secrets/values.ts";
import type { McpOAuthConfig, McpServerConfig } from "./config.ts";

/** Tells the redactor the secrets that are written in an entry, since a server may well echo them. */
export function registerSecrets({ env, headers, url, oauth }: McpServerConfig, { redactor }: ExtensionContext): void {
  // The underscore lets a variable that is called just `KEY` or `PAT` count too.
  const variables = Object.entries(env ?? {}).filter(([name]) => isSecretKey(name) || isSecretName(`_${name}`));
  const secrets = [
    ...variables.map(([, value]) => withoutScheme(String(value))),
    ...secretsInFields(Object.entries(headers ?? {})),
    ...secretsInUrl(url ?? ""),
    oauth?.client_secret,
    oauth?.id_token,
  ];
  for (const secret of secrets) if (secret) redactor.add(secret);
}

export function readClientCertificate({ client_cert, client_key }: McpServerConfig, context: ExtensionContext) {
  if (client_cert === undefined) return undefined;
  return {
    cert: readPem("client_cert", client_cert, context),
    key: readPem("client_key", client_key ?? client_cert, context),
  };
}

/** Makes the provider of a connection's bearer token, renewed after a 401. `signal` ends a token command. */
export function createTokenProvider(
  { token_command, oauth }: McpServerConfig,
  context: ExtensionContext,
  { fetch, signal }: { fetch: FetchLike; signal: AbortSignal },
): AuthProvider | OAuthClientProvider | undefined {
  if (oauth) return maskSavedTokens(oauthProvider(oauth, context, fetch), context);
  return token_command === undefined ? undefined : commandProvider(token_command, context, signal);
}

function commandProvider(command: string, context: ExtensionContext, signal: AbortSignal): AuthProvider {
  const source = keyCommandSource(command, context);
  let token: string | undefined;
  let running: Promise<string> | undefined;

  async function run(): Promise<string> {
    try {
      token = await source(signal);
      context.redactor.add(token);
      return token;
    } finally {
      running = undefined;
    }
  }

  // Calls that get a 401 at the same time share one run of the command.
  return {
    token: async () => await running ?? token ?? await (running ??= run()),
    onUnauthorized: async () => void await (running ??= run()),
  };
}

function oauthProvider(config: McpOAuthConfig, context: ExtensionContext, fetchFn: FetchLike): OAuthClientProvider {
  const shared = { clientId: config.client_id, scope: config.scope, expectedIssuer: config.issuer, logger: {} };
  const { private_key_file, algorithm = "RS256", client_secret: clientSecret = "" } = config;
  if (private_key_file !== undefined) {
    const privateKey = readPem("oauth.private_key_file", private_key_file, context);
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

function maskSavedTokens(provider: OAuthClientProvider, context: ExtensionContext): OAuthClientProvider {
  const save = provider.saveTokens.bind(provider);
  provider.saveTokens = (tokens) => {
    for (const token of [tokens.access_token, tokens.refresh_token]) if (token) context.redactor.add(token);
    return save(tokens);
  };
  return provider;
}

function readPem(field: string, path: string, context: ExtensionContext): string {
  const file = absolutePath(path, context);
  const text = readText(file);
  if (text === undefined) throw new Error(`${field}: there is no file ${file}`);
  if (!text.includes("-----BEGIN ")) throw new Error(`${field}: ${file} is not a PEM file`);
  return text;
}
