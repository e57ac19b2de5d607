import { settlesWithin } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import { Client, type ElicitRequestFormParams, type ElicitResult } from "../../libs/mcp_client.ts";
import { type ListedTool, listTools } from "./catalogue.ts";
import { type McpServerConfig, problemWith, transportOf } from "./config.ts";
import { describe, isAuthFailure, refusesInitialize } from "./failures.ts";
import type { Link } from "./link.ts";

/** After this long without a handshake, it is worth looking whether the URL is a server at all. */
const SILENCE_MS = 2500;

/** A finished handshake. */
export type Session = { client: Client; link: Link; tools: ListedTool[] };

export type SessionRequest = {
  config: McpServerConfig;
  host: ExtensionContext;
  timeoutMs: number;
  signal: AbortSignal;
  warn(message: string): void;
  onToolsChanged(): void;
  onForm(form: ElicitRequestFormParams): Promise<ElicitResult>;
};

/** Connects and lists the tools. On failure nothing is left running, and the error's message says what to do. */
export async function openSession(request: SessionRequest): Promise<Session> {
  const problem = problemWith(request.config);
  if (problem) throw new Error(problem);
  const deadline = performance.now() + request.timeoutMs;
  try {
    return await attempt(request, "legacy", deadline);
  } catch (error) {
    // `initialize` goes first because some older servers exit on any other opening.
    if (!(error instanceof Error && refusesInitialize(error.cause))) throw error;
    return await attempt(request, "auto", deadline);
  }
}

async function attempt(request: SessionRequest, mode: "legacy" | "auto", deadline: number): Promise<Session> {
  const { config, host, signal } = request;
  const link = await linkTo(request);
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
    reasons = [outcome, link.lastWords?.()];
  } catch (error) {
    cause = error;
    const hint = isAuthFailure(error) ? credentialsHint(config) : await link.explainHandshake?.();
    reasons = [describe(error, host.redactor.mask), link.lastWords?.(), hint];
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
  }
  await link.close(false);
  throw new Error(reasons.filter(Boolean).join("; "), { cause });
}

async function linkTo({ config, host, signal }: SessionRequest): Promise<Link> {
  const kind = transportOf(config);
  if (kind === "stdio") {
    const { stdioLink } = await import("./stdio_link.ts");
    signal.throwIfAborted();
    return stdioLink(config, host);
  }
  const { httpLink } = await import("./http_link.ts");
  signal.throwIfAborted();
  return httpLink(kind === "sse" ? "sse" : "http", config, host);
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
