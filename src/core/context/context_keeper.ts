import { askModel, type Prompt } from "../ask_model.ts";
import type { Message } from "../messages.ts";
import { ContextOverflowError, type ModelReply, type ModelWindow, type ToolSchema } from "../ports/model.ts";
import { type Tool, usableTools } from "../tool.ts";
import type { ToolPipeline, Turn } from "../turn_state.ts";
import { LossWatch, needsWindow } from "./lost_context.ts";
import { estimateTokens } from "./tokens.ts";

/** The share of the window at which compaction starts. The rest is room for a reply and its results. */
const COMPACTION_THRESHOLD = 0.75;

/** If compaction did not get below the threshold, the next waits until this share of the window has been added. */
const RETRY_GROWTH = 0.1;

const MAX_OVERFLOWS = 3;

/** The tools that the model is told of. `tokens` counts the system text too. */
type Offer = { tools: readonly Tool[]; schemas: ToolSchema[]; tokens: number };

/** Picks the tools to offer to the model: those of which some call could run. */
export function offerable(tools: readonly Tool[], pipeline: ToolPipeline, model: string): Tool[] {
  const { approval, askUser, interactionPolicy } = pipeline;
  const policy = pipeline.policy();
  // With nobody there, a question is still of use where it ends the turn and so tells the operator what is missing.
  const mayAsk = askUser !== undefined || interactionPolicy === "reject";
  const allowed = tools.filter((tool) => (mayAsk || !tool.onlyAsks) && policy.offers(tool, approval !== undefined));
  return usableTools(allowed).filter((tool) => tool.suitsModel?.(model) ?? true);
}

/** Sends the conversation to the model, and compacts it when it would not fit the window. */
export class ContextKeeper {
  #offer: Offer | undefined;
  #compactedTo = 0;
  readonly #lossWatch = new LossWatch();

  /** `task` is the message that started the turn. Every request holds it. */
  constructor(readonly turn: Turn, readonly task: Message) {}

  async nextReply(): Promise<ModelReply> {
    const { system, conversation, window } = this.turn;
    const { schemas: tools, tokens: fixedTokens } = this.#offeredTools();
    const size = () => fixedTokens + conversation.tokens;
    const compact = async (reason: "threshold" | "overflow") => {
      const { compact } = await import("./compaction.ts");
      const shrank = await compact(this.turn, { reason, task: this.task, fixedTokens });
      this.#compactedTo = size();
      this.#lossWatch.reset();
      return shrank;
    };

    const isCrowded = () =>
      size() > Math.max(COMPACTION_THRESHOLD * window.capacity, this.#compactedTo + RETRY_GROWTH * window.capacity);
    // A resumed conversation may well fit its model's window, though not the default one.
    if (isCrowded() && this.turn.tally.requests === 0) await this.#findWindow(this.turn.model.model);
    if (isCrowded()) await compact("threshold");
    for (let overflows = 1;; overflows++) {
      const estimatedTokens = size();
      try {
        const prompt: Prompt = { system, messages: conversation.messages, tools, purpose: "step", estimatedTokens };
        const check = (reply: ModelReply) => this.#requireWholeContext(prompt, reply, fixedTokens);
        const reply = await askModel(this.turn, prompt, check);
        if (reply.usage) window.learnFromUsage(estimatedTokens, reply.usage.promptTokens);
        return reply;
      } catch (error) {
        if (!(error instanceof ContextOverflowError) || overflows > MAX_OVERFLOWS) throw error;
        window.learnFromOverflow(estimatedTokens, error.contextTokens);
        if (!await compact("overflow")) throw error;
      }
    }
  }

  /** The same objects while nothing changes, so that a client can keep their serialised form. */
  #offeredTools(): Offer {
    const { pipeline, system } = this.turn;
    const tools = offerable(this.turn.tools(), pipeline, this.turn.model.model);
    const known = this.#offer;
    if (known?.tools.length === tools.length && tools.every((tool, index) => tool === known.tools[index])) return known;
    const schemas = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    return this.#offer = { tools, schemas, tokens: estimateTokens(system + JSON.stringify(schemas)) };
  }

  async #findWindow(name: string): Promise<ModelWindow | undefined> {
    const { model, window, signal } = this.turn;
    const found = await model.findWindow?.(name, signal);
    window.learnFromModel(found);
    return found;
  }

  /** Throws an overflow if the reply was written without a part of the conversation, or the window cut it off. */
  async #requireWholeContext(prompt: Prompt, reply: ModelReply, fixedTokens: number): Promise<void> {
    const { model } = this.turn;
    // A client with no window, such as a playback, has counts that do not describe this conversation.
    if (!model.findWindow) return;
    const windowMatters = needsWindow(prompt, reply, fixedTokens);
    const window = windowMatters ? await this.#findWindow(reply.fallbackModel ?? model.model) : undefined;
    const loss = this.#lossWatch.check(prompt, reply, window, model.maxTokens);
    if (!loss) return;
    const size = `its window of about ${loss.windowTokens} tokens`;
    const what = loss.what === "input"
      ? `dropped input that did not fit ${size}`
      : `cut the reply off at the end of ${size}`;
    const message = `The model server ${what}. ${
      model.advice?.contextWindow ?? "Raise the context window on the server"
    }`;
    this.turn.warn(message);
    throw new ContextOverflowError(message, loss.windowTokens);
  }
}
