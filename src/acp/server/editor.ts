import { isJsonObject } from "../../base/json.ts";
import type { Question } from "../../core/tool.ts";
import type { Agentao } from "../../host/agentao.ts";
import type * as acp from "../../libs/acp.ts";
import * as z from "../../libs/zod.ts";
import { ASK_USER, type ParamsOf } from "../extension_methods.ts";
import type { ClientCapabilities } from "./params.ts";
import { asideUpdate } from "./updates.ts";

/** The other end of the connection, and where our log lines go. */
export type Peer = { client: acp.AgentContext; capabilities: ClientCapabilities; log(line: string): void };

const USER_UNAVAILABLE = "(user unavailable)";

/** One session's connection to the client. Every request can be cancelled, so a silent client blocks nothing. */
export class Editor {
  readonly #peer: Peer;
  readonly #agent: Agentao;

  constructor(peer: Peer, agent: Agentao) {
    this.#peer = peer;
    this.#agent = agent;
  }

  /** Messages leave in the order of the calls. One that cannot be sent means that the connection is ending. */
  send(update: acp.SessionUpdate): void {
    const params = { sessionId: this.#agent.sessionId, update: { ...update, schema_version: 1 } };
    this.#peer.client.notify("session/update", params).catch(() => {});
  }

  /** People seldom see an editor's log, so a warning also goes into the conversation. */
  warn(message: string): void {
    this.#peer.log(`warning: ${message}`);
    const takesNotices = this.#peer.capabilities.session?.notices;
    this.send(
      takesNotices
        ? { sessionUpdate: "notice", severity: "warning", title: message }
        : asideUpdate(`Warning: ${message}`),
    );
  }

  /** Asks for permission, and gives the id of the chosen option, if there is one. */
  async choose(toolCall: acp.ToolCallUpdate, options: acp.PermissionOption[], signal: AbortSignal): Promise<unknown> {
    const reply = await this.#request("session/request_permission", { toolCall, options }, signal);
    // Existing clients send the outcome without its wrapper.
    const outcome = isJsonObject(reply) && isJsonObject(reply.outcome) ? reply.outcome : reply;
    return isJsonObject(outcome) && outcome.outcome === "selected" ? outcome.optionId : undefined;
  }

  async ask(question: Question, signal: AbortSignal): Promise<string> {
    const hasForms = this.#peer.capabilities.elicitation?.form;
    const answering = hasForms ? this.#askByForm(question, signal) : this.#askByExtension(question, signal);
    return await answering.catch(() => undefined) || USER_UNAVAILABLE;
  }

  async #askByExtension({ allow_custom, options, ...rest }: Question, signal: AbortSignal) {
    const params: Omit<ParamsOf<typeof ASK_USER>, "sessionId"> = {
      ...rest,
      options: options && [...options],
      allowCustom: allow_custom,
    };
    const reply = z.parse(ASK_USER.result, await this.#request(ASK_USER.method, params, signal));
    return reply.outcome === "answered" ? reply.text : undefined;
  }

  async #askByForm({ question, header, options = [], multiple, allow_custom }: Question, signal: AbortSignal) {
    const choices = { type: "string" as const, enum: [...options] };
    const properties: Record<string, acp.ElicitationPropertySchema> = {};
    if (options.length > 0) {
      properties.choice = { title: "Choice", ...multiple ? { type: "array", items: choices } : choices };
    }
    if (options.length === 0 || allow_custom !== false) properties.answer = { title: "Your answer", type: "string" };
    const form = { mode: "form", message: question, requestedSchema: { type: "object", title: header, properties } };
    const reply = await this.#request("elicitation/create", form, signal);
    if (!isJsonObject(reply) || reply.action !== "accept" || !isJsonObject(reply.content)) return undefined;
    return [reply.content.choice, reply.content.answer].flat().filter((it) => it && typeof it === "string").join(", ");
  }

  #request(method: string, params: object, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    return this.#peer.client.request(method, { sessionId: this.#agent.sessionId, ...params }, {
      cancellationSignal: signal,
      stopWaitingOnCancel: true,
    });
  }
}
