import { abortable, type Awaitable } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import * as acp from "../../libs/acp.ts";
import type * as z from "../../libs/zod.ts";
import { ASK_USER, LIST_MODELS, SET_MODEL, SET_MODEL_BY_NAME } from "../extension_methods.ts";
import { messageLines } from "../lines.ts";
import type { Peer } from "./editor.ts";
import { asRequestError, paramsParser } from "./errors.ts";
import * as schemas from "./params.ts";
import { MAX_MESSAGE_BYTES } from "./prompt_content.ts";
import type { AcpSession } from "./session.ts";
import { type ServerStart, Sessions } from "./sessions.ts";

/** A client's connection. Aborting `stop` counts as the end of `input`. */
export type Channel = {
  input: ReadableStream<Uint8Array>;
  output: WritableStream<Uint8Array>;
  log(line: string): void;
  stop: AbortSignal;
};

/** `signal` aborts when the client cancels the request, or when the input ends. */
type Handler<Params, Result> = (params: Params, context: { peer: Peer; signal: AbortSignal }) => Awaitable<Result>;

/** Existing clients expect this error code. A client that follows the protocol never causes it. */
const NOT_INITIALIZED = -32002;

const INITIALIZE_RESPONSE: acp.InitializeResponse = {
  protocolVersion: acp.PROTOCOL_VERSION,
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, audio: false, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {} },
  },
  authMethods: [],
  agentInfo: { name: "agentao", title: "Agentao", version: VERSION },
  _meta: { "_agentao.cn/extensions": [{ method: ASK_USER.method, description: ASK_USER.description }] },
};

/**
 * Serves one client until its input ends. Turns are then cancelled, every request gets its reply, and the sessions are
 * closed. It rejects, after all that, if the input could not be read.
 */
export async function serveAcp(start: ServerStart, { input, output, log, stop }: Channel): Promise<void> {
  const sessions = new Sessions(start);
  const ending = new AbortController();
  let unreadable: unknown;
  const lines = messageLines(output, input, { maxMessageBytes: MAX_MESSAGE_BYTES });
  const stream = withGracefulShutdown(lines, stop, (fault) => {
    unreadable = fault;
    ending.abort();
  });
  await routes(sessions, log, ending.signal).connect(stream).closed;
  await sessions.closeAll();
  if (unreadable) throw unreadable;
}

function routes(sessions: Sessions, log: Peer["log"], ending: AbortSignal): acp.AgentApp {
  const app = acp.agent({ name: "agentao" });
  let peer: Peer | undefined;

  function guarded<Params, Result>(handle: Handler<Params, Result>) {
    return async ({ params, signal }: { params: Params; signal: AbortSignal }): Promise<Result> => {
      if (!peer) throw new acp.RequestError(NOT_INITIALIZED, "Send initialize first");
      try {
        return await handle(params, { peer, signal: AbortSignal.any([signal, ending]) });
      } catch (error) {
        throw asRequestError(error);
      }
    };
  }
  const route = <Params>(method: string, schema: z.core.$ZodType<Params>, handle: Handler<Params, unknown>) =>
    app.onRequest(method, paramsParser(schema), guarded(handle));
  const extension = <Params, Result>(
    { method, params }: { method: string; params: z.core.$ZodType<Params>; result: z.core.$ZodType<Result> },
    handle: Handler<Params, NoInfer<Result>>,
  ) => route(method, params, handle);
  const idlePickers = (id: string) => sessions.get(id).requireIdle().pickers;
  const pickerState = ({ pickers: { configOptions, modes } }: AcpSession) => ({ configOptions, modes });

  app.onRequest("initialize", paramsParser(schemas.initializeParams), ({ params, client }) => {
    peer = { client, capabilities: params.clientCapabilities ?? {}, log };
    return INITIALIZE_RESPONSE;
  });

  route("session/new", schemas.newSessionParams, async (setup, { peer }) => {
    const session = await sessions.create(setup, peer);
    return { sessionId: session.agent.sessionId, ...pickerState(session) };
  });
  for (const [method, show] of [["session/load", true], ["session/resume", false]] as const) {
    route(method, schemas.storedSessionParams, async ({ sessionId, ...setup }, { peer }) => {
      return pickerState(await sessions.load(sessionId, setup, peer, { show }));
    });
  }
  app.onRequest("session/list", guarded((params) => sessions.list(params)));
  app.onRequest("session/close", guarded(({ sessionId }) => sessions.close(sessionId)));
  app.onRequest("session/delete", guarded(({ sessionId }) => sessions.delete(sessionId)));

  const prompt: Handler<acp.PromptRequest, acp.PromptResponse> = async ({ sessionId, prompt }, { signal }) => ({
    stopReason: await sessions.get(sessionId).prompt(prompt, signal),
  });
  app.onRequest("session/prompt", guarded(prompt));
  app.onNotification("session/cancel", ({ params }) => sessions.find(params.sessionId)?.cancel());
  route("session/cancel", schemas.sessionParams, ({ sessionId }) => {
    sessions.get(sessionId).cancel();
    return {};
  });

  route("session/set_mode", schemas.modeParams, async ({ sessionId, modeId }) => ({
    modeId: await sessions.get(sessionId).pickers.setMode(modeId),
  }));
  route("session/set_config_option", schemas.configOptionParams, async ({ sessionId, configId, value }) => {
    const { pickers } = sessions.get(sessionId);
    await pickers.setOption(configId, value);
    return { configOptions: pickers.configOptions };
  });
  extension(SET_MODEL, ({ sessionId, ...changes }) => idlePickers(sessionId).setModel(changes));
  extension(SET_MODEL_BY_NAME, ({ sessionId, model }) => ({
    model: idlePickers(sessionId).setModel({ model }).model,
  }));
  extension(LIST_MODELS, ({ sessionId }, { signal }) => sessions.get(sessionId).pickers.listModels(signal));
  return app;
}

/**
 * The protocol's library closes the connection as soon as its input ends, and drops the replies that are still due.
 * This holds the end back: it calls `onEnding`, and lets the input end once every request has its reply. Aborting
 * `stop` counts as the end of input.
 */
function withGracefulShutdown(stream: acp.Stream, stop: AbortSignal, onEnding: (fault?: unknown) => void): acp.Stream {
  const reader = stream.readable.getReader();
  const writer = stream.writable.getWriter();
  const unanswered = new Set<unknown>();
  let onAllAnswered = () => {};

  // Without a queue, a message is read only when the one before it has reached its handler.
  const readable = new ReadableStream<acp.AnyMessage>({
    async pull(controller) {
      let fault: unknown;
      const next = await abortable(reader.read(), stop).catch((error) => void (fault = !stop.aborted && error));
      if (next && !next.done) {
        if (isRequest(next.value)) unanswered.add(next.value.id);
        return controller.enqueue(next.value);
      }
      onEnding(fault || undefined);
      if (unanswered.size > 0) await new Promise<void>((resolve) => onAllAnswered = resolve);
      controller.close();
    },
  }, { highWaterMark: 0 });

  const writable = new WritableStream<acp.AnyMessage>({
    async write(message) {
      await writer.write(message);
      if (!("method" in message) && unanswered.delete(message.id) && unanswered.size === 0) onAllAnswered();
    },
  });
  return { readable, writable };
}

/** Only a well-formed request gets a reply with its id, so shutdown must not wait for any other message. */
function isRequest(message: acp.AnyMessage): message is acp.AnyMessage & { id: unknown } {
  const { jsonrpc, method, id } = message as Record<string, unknown>;
  return jsonrpc === "2.0" && typeof method === "string" && (typeof id === "string" || Number.isFinite(id));
}
