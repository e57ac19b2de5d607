import { settlesWithin } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import { Client, type ElicitRequestFormParams, type ElicitResult } from "../../libs/mcp_client.ts";
import { type ListedTool, listTools } from "./catalogue.ts";
import { type McpServerConfig, problemWith, transportKind } from "./config.ts";
import { describeError, isAuthFailure, refusesInitialize } from "./failures.ts";
import type { McpLink } from "./link.ts";

/** After this long without a handshake, we check whether the URL is an MCP server at all. */
const SILENCE_MS = 2500;

/** One period of being connected to a server, from a successful handshake on. */
export type McpSession = { client: Client; link: McpLink; tools: ListedTool[] };

type SessionRequest = {
  config: McpServerConfig;
  context: ExtensionContext;
  timeoutMs: number;
  signal: AbortSignal;
  warn(message: string): void;
  onToolsChanged(): void;
  onForm(form: ElicitRequestFormParams): Promise<ElicitResult>;
};

/** Connects and lists the tools. On failure nothing is left running, and the error's message says what to do. */
export async function openSession(request: SessionRequest): Promise<McpSession> {
  const problem = problemWith(request.config);
  if (problem) throw new Error(problem);
  const deadline = performance.now() + request.timeoutMs;
  try {
    return await tryHandshake(request, "legacy", deadline);
  } catch (error) {
    // `initialize` goes first because some older servers exit on any other first message.
    if (!(error instanceof Error && refusesInitialize(error.cause))) throw error;
    return await tryHandshake(request, "auto", deadline);
  }
}

async function tryHandshake(request: SessionRequest, mode: "legacy" | "auto", deadline: number): Promise<McpSession> {
  const { config, context, signal } = request;
  const link = await openLink(request);
  const client = newClient(request, mode);
  const options = { timeout: request.timeoutMs };
  const handshake = client.connect(link.transport, options).then(() => listTools(client, options, request.warn));

  // Not every step of a handshake takes a signal. Closing the link is what ends them all.
  const givenUp = Promise.withResolvers<string>();
  const onAbort = () => givenUp.resolve("it was stopped");
  const tooLate = `it did not answer within ${request.timeoutMs / 1000} s (timeout.startup)`;
  const timer = setTimeout(givenUp.resolve, deadline - performance.now(), tooLate);
  signal.addEventListener("abort", onAbort);
  settlesWithin(Promise.race([handshake, givenUp.promise]), SILENCE_MS).then(async (settled) => {
    const reason = settled ? undefined : await link.explainSilence?.();
    if (reason) givenUp.resolve(reason);
  });

  let reasons: (string | undefined)[];
  let cause: unknown;
  try {
    const outcome = await Promise.race([handshake, givenUp.promise]);
    if (typeof outcome !== "string") return { client, link, tools: outcome };
    reasons = [outcome, link.describeExit?.()];
  } catch (error) {
    cause = error;
    const hint = isAuthFailure(error) ? credentialsHint(config) : await link.explainHandshake?.();
    reasons = [describeError(error, context.redactor.mask), link.describeExit?.(), hint];
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
  }
  await link.close(false);
  throw new Error(reasons.filter(Boolean).join("; "), { cause });
}

async function openLink({ config, context, signal }: SessionRequest): Promise<McpLink> {
  const open = transportKind(config) === "stdio"
    ? (await import("./stdio_link.ts")).stdioLink
    : (await import("./http_link.ts")).httpLink;
  signal.throwIfAborted();
  return open(config, context);
}

function newClient({ config, onToolsChanged, onForm }: SessionRequest, mode: "legacy" | "auto"): Client {
  const takesForms = config.elicitation !== "decline";
  const client = new Client({ name: "agentao", version: VERSION }, {
    capabilities: takesForms ? { elicitation: { form: {} } } : {},
    versionNegotiation: { mode },
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onToolsChanged } },
    // By default it writes to the console, where it would break a JSON envelope or an ACP stream.
    logger: {},
  });
  if (takesForms) {
    client.setRequestHandler(
      "elicitation/create",
      ({ params }) => "requestedSchema" in params ? onForm(params) : { action: "decline" },
    );
  }
  return client;
}

function credentialsHint({ headers, token_command, oauth }: McpServerConfig): string {
  const advice = headers || token_command || oauth
    ? "check its credentials"
    : "it wants credentials: set headers, token_command or oauth";
  return `${advice} (there is no sign-in through a browser)`;
}
