import { abortable } from "../../base/time.ts";
import { estimateTokens } from "../../core/context/tokens.ts";
import { AgentaoError, type FailureType, messageOf } from "../../core/errors.ts";
import { PERMISSION_MODES } from "../../core/ports/permissions.ts";
import { type Agentao, buildFromEnvironment } from "../../host/agentao.ts";
import type { EnvironmentOptions } from "../../host/options.ts";
import type { ContentBlock, StopReason } from "../../libs/acp.ts";
import { type PromptCommand, promptCommands } from "../../views/prompt_commands.ts";
import { Approvals } from "./approvals.ts";
import { BUILT_IN_COMMANDS } from "./built_in_commands.ts";
import { Choices } from "./choices.ts";
import { Editor, type Peer } from "./editor.ts";
import { invalidParams, invalidRequest } from "./errors.ts";
import { historyUpdates } from "./history.ts";
import { contentOf, type PromptContent } from "./prompt_content.ts";
import { ToolCalls } from "./tool_calls.ts";
import { chunkOf, planOf, Updates } from "./updates.ts";

/** The endings that the protocol has a word for. Any other is the prompt's error. */
const STOP_REASONS: Partial<Record<FailureType, StopReason>> = {
  max_iterations: "max_turn_requests",
  doom_loop: "max_turn_requests",
  length_truncated: "max_tokens",
};

/** One agent, and the client's view of it. */
export class AcpSession {
  readonly agent: Agentao;
  readonly editor: Editor;
  readonly choices: Choices;
  readonly #toolCalls: ToolCalls;
  readonly #updates: Updates;
  readonly #approvals: Approvals;
  readonly #closing = new AbortController();
  #commands: Promise<PromptCommand[]> | undefined;
  #turn: AbortController | undefined;

  static async open(options: EnvironmentOptions, peer: Peer): Promise<AcpSession> {
    const agent = await buildFromEnvironment({
      ...options,
      storage: "local",
      interactive: true,
      approval: {
        async approve(request) {
          const call = session.#updates.lastAsked;
          return { approved: call !== undefined && await session.#approvals.decide(request, call) };
        },
      },
      askUser: (question, signal): Promise<string> => session.editor.ask(question, signal),
    });
    const session: AcpSession = new AcpSession(agent, peer);
    // A saved mode may take rights away. More rights are for the client to ask for.
    const { mode } = agent.settings;
    if (mode && PERMISSION_MODES.indexOf(mode) < PERMISSION_MODES.indexOf(agent.permissionMode)) {
      await agent.setPermissionMode(mode);
    }
    return session;
  }

  private constructor(agent: Agentao, peer: Peer) {
    this.agent = agent;
    this.editor = new Editor(peer, () => agent.sessionId);
    this.choices = new Choices(agent, this.editor);
    this.#toolCalls = new ToolCalls(agent.surroundings);
    this.#updates = new Updates(this.#toolCalls, this.editor);
    this.#approvals = new Approvals(this.editor, this.#toolCalls, (text) => agent.mask(text));
    agent.subscribe(this.#updates.listener);
  }

  /** Takes note of the stored calls' ids either way, since the client has seen them. */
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
      if (this.agent.todos.length > 0) this.editor.send(planOf(this.agent.todos));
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
    const content = contentOf(blocks);
    this.#turn = new AbortController();
    const signal = AbortSignal.any([this.#turn.signal, request]);
    try {
      const opening = blocks[0]?.type === "text" ? blocks[0].text : "";
      const stopReason = await this.choices.duringTurn(() => this.#answer(content, opening, signal));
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
      const reply = await builtIn.reply(typed, { agent: this.agent, choices: this.choices, signal });
      this.editor.send(chunkOf("agent_message", this.agent.mask(reply), crypto.randomUUID()));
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
    // Once in the history, it would be in the way of every later prompt too.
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
