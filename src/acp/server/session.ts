import { abortable } from "../../base/time.ts";
import { estimateTokens } from "../../core/context/tokens.ts";
import { AgentaoError, type FailureType, messageOf } from "../../core/errors.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { ContentBlock, StopReason } from "../../libs/acp.ts";
import { type PromptCommand, promptCommands } from "../../views/prompt_commands.ts";
import { approvalByClient } from "./approvals.ts";
import { BUILT_IN_COMMANDS } from "./built_in_commands.ts";
import { Editor, type Peer } from "./editor.ts";
import { invalidParams, invalidRequest } from "./errors.ts";
import { Pickers } from "./pickers.ts";
import { parsePrompt, type PromptContent } from "./prompt_content.ts";
import { ToolCalls } from "./tool_calls.ts";
import { chunkUpdate, historyUpdates, planUpdate, Updates } from "./updates.ts";

/** The failures that ACP has a stop reason for. Any other failure becomes an error reply to the prompt. */
const STOP_REASONS: Partial<Record<FailureType, StopReason>> = {
  max_iterations: "max_turn_requests",
  doom_loop: "max_turn_requests",
  length_truncated: "max_tokens",
};

/** One agent, and the client's view of it. */
export class AcpSession {
  readonly agent: Agentao;
  readonly editor: Editor;
  readonly pickers: Pickers;
  readonly #toolCalls: ToolCalls;
  readonly #closing = new AbortController();
  #commands: Promise<PromptCommand[]> | undefined;
  #turn: AbortController | undefined;

  constructor(agent: Agentao, peer: Peer) {
    this.agent = agent;
    this.editor = new Editor(peer, agent);
    this.pickers = new Pickers(agent, this.editor);
    this.#toolCalls = new ToolCalls(agent);
    const updates = new Updates(this.#toolCalls, this.editor);
    const decide = approvalByClient(this.editor, this.#toolCalls, agent);
    agent.subscribe(updates.listener);
    agent.attach({
      approval: {
        approve: async (request) => {
          const call = updates.lastAsked;
          return { approved: call !== undefined && await decide(request, call) };
        },
      },
      askUser: (question, signal) => this.editor.ask(question, signal),
    });
  }

  /**
   * Sends the stored conversation if `show` is set. Its call ids are reserved either way, since the client has seen
   * them.
   */
  replayHistory({ show }: { show: boolean }): void {
    for (const update of historyUpdates(this.agent.history, this.#toolCalls, (text) => this.agent.mask(text))) {
      if (show) this.editor.send(update);
    }
  }

  /** Loads plugins and connects to MCP servers, which may be slow, and then announces what they offer. */
  start(): Promise<PromptCommand[]> {
    const { signal } = this.#closing;
    return this.#commands ??= this.agent.start().then((features) => promptCommands(features, signal)).then((found) => {
      const availableCommands = [...BUILT_IN_COMMANDS, ...found]
        .map(({ name, description, hint }) => ({ name, description, input: hint ? { hint } : undefined }));
      this.editor.send({ sessionUpdate: "available_commands_update", availableCommands });
      if (this.agent.todos.length > 0) this.editor.send(planUpdate(this.agent.todos));
      return found;
    }).catch((error) => {
      if (!signal.aborted) this.editor.warn(this.agent.mask(`The session could not start: ${messageOf(error)}`));
      return [];
    });
  }

  requireIdle(): this {
    if (this.#turn) throw invalidRequest("The session is in the middle of a turn; wait for it or cancel it first");
    return this;
  }

  /** The turn counts as begun before the first `await`, so a cancel that follows at once finds it. */
  async prompt(blocks: readonly ContentBlock[], request: AbortSignal): Promise<StopReason> {
    this.requireIdle();
    const content = parsePrompt(blocks);
    this.#turn = new AbortController();
    const signal = AbortSignal.any([this.#turn.signal, request]);
    try {
      const opening = blocks[0]?.type === "text" ? blocks[0].text : "";
      const stopReason = await this.pickers.duringTurn(() => this.#answer(content, opening, signal));
      return signal.aborted ? "cancelled" : stopReason;
    } catch (error) {
      if (signal.aborted) return "cancelled";
      throw error;
    } finally {
      this.#turn = undefined;
    }
  }

  cancel(): void {
    this.#turn?.abort();
  }

  async close(): Promise<void> {
    this.cancel();
    this.#closing.abort();
    await this.agent.close();
  }

  /** Text that starts with a slash and names no command, such as a path, is for the model like any other. */
  async #answer(content: PromptContent, opening: string, signal: AbortSignal): Promise<StopReason> {
    const [, name, typed = ""] = /^\/(\S+)\s*(.*)$/s.exec(opening.trim()) ?? [];
    const builtIn = BUILT_IN_COMMANDS.find((command) => command.name === name);
    if (builtIn) {
      const reply = await builtIn.reply(typed, { agent: this.agent, pickers: this.pickers, signal });
      this.editor.send(chunkUpdate("agent_message", this.agent.mask(reply), crypto.randomUUID()));
      return "end_turn";
    }
    const command = name && (await abortable(this.start(), signal)).find((command) => command.name === name);
    const passages = command ? content.passages.with(0, await command.expand(typed, signal)) : content.passages;
    return await this.#takeTurn({ ...content, passages }, signal);
  }

  async #takeTurn({ passages, images }: PromptContent, signal: AbortSignal): Promise<StopReason> {
    const { agent } = this;
    const text = passages.join("\n\n");
    const tokens = estimateTokens(text);
    // An oversized prompt would stay in the history and make every later request fail too.
    if (tokens > agent.context.maxTokens) {
      throw invalidParams(`The prompt has about ${tokens} tokens, and the window holds ${agent.context.maxTokens}`);
    }
    const { error } = await agent.runTurn(text, { signal, images });
    const { context: { usedTokens, maxTokens }, usage: { costUsd } } = agent;
    const cost = costUsd === undefined ? undefined : { amount: costUsd, currency: "USD" };
    this.editor.send({ sessionUpdate: "usage_update", used: usedTokens, size: maxTokens, cost });
    if (!error) return "end_turn";
    const stopReason = STOP_REASONS[error.type];
    if (!stopReason) throw new AgentaoError(error);
    this.editor.warn(error.message);
    return stopReason;
  }
}
