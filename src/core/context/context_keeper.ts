import { askModel } from "../ask_model.ts";
import type { Message } from "../messages.ts";
import { ContextOverflowError, type ModelReply, type ToolSchema } from "../ports/model.ts";
import type { Tool } from "../tool.ts";
import type { ToolPipeline, Turn } from "../turn_state.ts";
import { estimateTokens } from "./tokens.ts";

/** The share of the window at which compaction starts. The rest is room for a reply and its results. */
const COMPACTION_THRESHOLD = 0.75;

/** If compaction did not get below the threshold, the next waits until this share of the window has been added. */
const RETRY_GROWTH = 0.1;

const MAX_OVERFLOWS = 3;

/** The tools that the model is told of. `tokens` counts the system text too. */
type Offer = { tools: readonly Tool[]; schemas: ToolSchema[]; tokens: number };

/** Picks the tools to offer to the model: those of which some call could run. */
export function offerable(tools: readonly Tool[], pipeline: ToolPipeline): Tool[] {
  const { approval, askUser, interactionPolicy } = pipeline;
  const policy = pipeline.policy();
  // With nobody there, a question is still of use where it ends the turn and so tells the operator what is missing.
  const mayAsk = askUser !== undefined || interactionPolicy === "reject";
  return tools.filter((tool) => (mayAsk || !tool.onlyAsks) && policy.offers(tool, approval !== undefined));
}

/** Sends the conversation to the model, and compacts it when it would not fit the window. */
export class ContextKeeper {
  #offer: Offer | undefined;
  #compactedTo = 0;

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
      return shrank;
    };

    const threshold = Math.max(
      COMPACTION_THRESHOLD * window.capacity,
      this.#compactedTo + RETRY_GROWTH * window.capacity,
    );
    if (size() > threshold) await compact("threshold");
    for (let overflows = 1;; overflows++) {
      const estimatedTokens = size();
      try {
        const { messages } = conversation;
        const reply = await askModel(this.turn, { system, messages, tools, purpose: "step", estimatedTokens });
        if (reply.usage) this.#learnFromUsage(estimatedTokens, reply.usage.promptTokens);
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
    const tools = offerable(this.turn.tools(), pipeline);
    const known = this.#offer;
    if (known?.tools.length === tools.length && tools.every((tool, index) => tool === known.tools[index])) return known;
    const schemas = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    return this.#offer = { tools, schemas, tokens: estimateTokens(system + JSON.stringify(schemas)) };
  }

  #learnFromUsage(estimatedTokens: number, reportedTokens: number): void {
    this.turn.window.learnFromUsage(estimatedTokens, reportedTokens);
    // No real window is below a thousand tokens, so a smaller count is only a gateway's placeholder.
    if (reportedTokens >= 1_000 && reportedTokens < estimatedTokens * 0.4) {
      const advice = this.turn.model.advice?.contextWindow ?? "Raise the context window on the server";
      this.turn.warn(
        `The server counted far fewer prompt tokens than were sent, so it seems to have dropped input. ${advice}`,
      );
    }
  }
}
