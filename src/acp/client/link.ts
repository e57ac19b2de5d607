import { absolutePath } from "../../base/paths.ts";
import { headAndTail, oneLine } from "../../base/text.ts";
import { settlesWithin } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import { parseWithSchema } from "../../config/documents/validation.ts";
import type { OperatorContext } from "../../core/places.ts";
import type { Question } from "../../core/tool.ts";
import * as acp from "../../libs/acp.ts";
import { type ProcessExit, startProcess } from "../../os/process/process.ts";
import { ASK_USER, type ParamsOf, type ResultOf } from "../extension_methods.ts";
import { messageLines } from "../lines.ts";
import type { AgentConfig } from "./config.ts";
import type { RemoteUpdate } from "./remote_agent.ts";

/** How long to read an exited process's remaining output. Its children may hold the pipes open. */
const DRAIN_MS = 200;
const MAX_INPUT_SHOWN_CHARS = 4_000;

export type PermissionChoice = { id: string; label: string };

/** The callbacks for what the agent sends: updates, error output and questions. */
export type LinkHandlers = {
  /** Called for every session update. `update` is absent if there is nothing to show. */
  onUpdate(update?: RemoteUpdate): void;
  onLog(text: string): void;
  choose(title: string, options: PermissionChoice[], signal: AbortSignal): Promise<string | undefined>;
  ask(question: Question, signal: AbortSignal): Promise<string | undefined>;
};

/** One process of an agent, with its one session. */
export type Link = ReturnType<typeof openLink>;

export function openLink(config: AgentConfig, context: OperatorContext, handlers: LinkHandlers) {
  const cwd = absolutePath(config.cwd, context);
  const isPath = /[\\/]/.test(config.command);
  const program = isPath ? absolutePath(config.command, { ...context, workingDirectory: cwd }) : config.command;
  const child = startProcess({ argv: [program, ...config.args], cwd, env: buildEnvironment(config, context) });
  const connection = createClient(handlers).connect(messageLines(child.stdin, child.stdout));
  const stopReading = new AbortController();
  const logs = child.stderr.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: handlers.onLog }), { signal: stopReading.signal }).catch(() => {});
  let sessionId = "";

  async function watch(): Promise<ProcessExit> {
    await Promise.race([child.exited, connection.closed]);
    await settlesWithin(Promise.all([child.exited, connection.closed, logs]), DRAIN_MS);
    await child.stop(0);
    connection.close();
    stopReading.abort();
    return await child.exited;
  }
  const ended = watch();

  return {
    /** Settles once the process and its group are gone. */
    ended,
    /** The connection is closed, and `ended` will settle soon. */
    get isClosed() {
      return connection.signal.aborted;
    },
    async handshake() {
      const { protocolVersion } = await connection.agent.request("initialize", {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: {},
        clientInfo: { name: "agentao", title: "Agentao", version: VERSION },
      });
      if (protocolVersion !== acp.PROTOCOL_VERSION) {
        throw new Error(`it speaks version ${protocolVersion} of the protocol, not ${acp.PROTOCOL_VERSION}`);
      }
      ({ sessionId } = await connection.agent.request("session/new", { cwd, mcpServers: [] }));
    },
    async prompt(text: string) {
      return (await connection.agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }))
        .stopReason;
    },
    cancel: () => void connection.agent.notify("session/cancel", { sessionId }).catch(() => {}),
    /** Closes stdin, then sends TERM, then KILL, with up to `graceMs` between the steps. */
    async stop(graceMs: number) {
      await child.stop(graceMs);
      await ended;
    },
  };
}

/** Provider keys are withheld unless the agent's `env` names them. A `$VARIABLE` that is not set stays as written. */
function buildEnvironment(
  { env }: AgentConfig,
  { environment, childEnvironment }: OperatorContext,
): Record<string, string> {
  const expand = (text: string) =>
    text.replace(/\$(?:(\w+)|\{(\w+)\})/g, (whole, bare?: string, braced?: string) => {
      const name = (bare ?? braced)!;
      return Object.hasOwn(environment, name) ? environment[name]! : whole;
    });
  return { ...childEnvironment, ...Object.fromEntries(Object.entries(env).map(([name, it]) => [name, expand(it)])) };
}

function createClient(handlers: LinkHandlers): acp.ClientApp {
  /** The calls under way. A later message about one may give its id alone. */
  const calls = new Map<string, { title: string; rawInput?: unknown }>();
  function trackCall({ toolCallId, title, rawInput }: acp.ToolCallUpdate) {
    const known = calls.get(toolCallId);
    const call = { title: title ?? known?.title ?? "A tool call", rawInput: rawInput ?? known?.rawInput };
    calls.set(toolCallId, call);
    return call;
  }

  function toRemoteUpdate(update: acp.SessionUpdate): RemoteUpdate | undefined {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const { content, sessionUpdate } = update;
        const text = content.type === "text" ? content.text : `[${content.type}]`;
        return { kind: sessionUpdate === "agent_message_chunk" ? "text" : "thought", text };
      }
      case "tool_call":
      case "tool_call_update": {
        const title = oneLine(trackCall(update).title, 200);
        if (update.status === "completed" || update.status === "failed") calls.delete(update.toolCallId);
        if (update.status === "failed") return { kind: "tool", text: `${title}: failed` };
        return update.sessionUpdate === "tool_call" ? { kind: "tool", text: title } : undefined;
      }
    }
  }

  return acp.client()
    .onNotification("session/update", ({ params }) => handlers.onUpdate(toRemoteUpdate(params.update)))
    .onRequest("session/request_permission", async ({ params, signal }) => {
      const { title, rawInput } = trackCall(params.toolCall);
      const input = rawInput === undefined ? "" : `\n${headAndTail(JSON.stringify(rawInput), MAX_INPUT_SHOWN_CHARS)}`;
      const options = params.options.map(({ optionId, name }) => ({ id: optionId, label: name }));
      const optionId = await handlers.choose(title + input, options, signal);
      return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
    })
    .onRequest<ParamsOf<typeof ASK_USER>, ResultOf<typeof ASK_USER>>(
      ASK_USER.method,
      (params) => parseWithSchema(ASK_USER.params, params, ASK_USER.method),
      async ({ params: { question, header, options, multiple, allowCustom }, signal }) => {
        const text = await handlers.ask({
          question,
          header: header ?? undefined,
          options: options ?? undefined,
          multiple: multiple ?? undefined,
          allow_custom: allowCustom ?? undefined,
        }, signal);
        return text === undefined ? { outcome: "cancelled" } : { outcome: "answered", text };
      },
    );
}
