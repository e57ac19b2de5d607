import { join } from "node:path";
import { markInvisible } from "../../base/invisible.ts";
import { absolutePath } from "../../base/paths.ts";
import { withoutTestNoise } from "../../base/test_output.ts";
import { headAndTail } from "../../base/text.ts";
import { abortable } from "../../base/time.ts";
import { AgentaoError, messageOf } from "../errors.ts";
import type { ToolOutcome } from "../events.ts";
import type { GovernedCall } from "../extension.ts";
import type { Image } from "../messages.ts";
import type { FileChange, Question, ToolContext, ToolOutput } from "../tool.ts";
import type { Turn } from "../turn_state.ts";
import type { ValidCall } from "./validate.ts";

const NOBODY_THERE = "Nobody is there to answer. Decide for yourself, and state what you assumed.";

/** How much of a routine log the model gets. */
const MAX_LOG_CHARS = 6_000;

/** What became of a call. */
export type CallResult = {
  outcome: ToolOutcome;
  /** The result as the model gets it. */
  text: string;
  images?: readonly Image[];
  durationMs?: number;
  change?: FileChange;
  changes?: FileChange[];
  savedTo?: string;
  mayHaveChanged?: boolean;
  isLog?: boolean;
  waited?: boolean;
  /** The text is the turn's answer. */
  endsTurn?: boolean;
  /** Ends the turn once every call of the batch has its result. */
  fatal?: unknown;
};

/** Runs an allowed call, then masks and bounds its result. */
export async function execute(turn: Turn, valid: ValidCall, governedCall: GovernedCall): Promise<CallResult> {
  const { extensions, redactor } = turn.pipeline;
  turn.budget.spendToolCall();
  const calls = [governedCall, ...governedParts(governedCall, valid)];
  for (const extension of extensions()) for (const call of calls) await extension.beforeTool?.(call);
  turn.signal.throwIfAborted();

  const startedAt = performance.now();
  const result = await run(turn, valid, governedCall);
  result.durationMs = Math.round(performance.now() - startedAt);
  result.text = markInvisible(redactor.mask(result.text));
  const additions = new Set<string>();
  try {
    const { text, outcome } = result;
    for (const extension of result.fatal ? [] : extensions()) {
      for (const call of calls) {
        const addition = await extension.afterTool?.(call, { text, outcome });
        if (addition) additions.add(markInvisible(redactor.mask(addition)));
      }
    }
  } catch (error) {
    result.fatal = error;
  }
  const { maxResultChars } = turn.window;
  const addedText = [...additions].map((addition) => `\n\n${addition}`).join("");
  result.text += addedText;
  // The output of a command that only inspects, such as `git diff`, is what the model asked to see.
  const maxChars = result.isLog && !governedCall.harmless ? MAX_LOG_CHARS + 2 * addedText.length : maxResultChars;
  return result.endsTurn ? result : await cutIfTooLong(turn, governedCall, result, Math.min(maxChars, maxResultChars));
}

/** The parts of a call as the extensions see them. */
export function governedParts(whole: GovernedCall, { parts }: ValidCall): GovernedCall[] {
  return parts.map((part) => ({ ...whole, ...part, originalArgs: undefined }));
}

async function run(turn: Turn, valid: ValidCall, { harmless }: GovernedCall): Promise<CallResult> {
  const { signal, emit } = turn;
  const which = { call_id: valid.call.id, tool: valid.tool.name };
  const live = turn.pipeline.redactor.stream();
  const show = (chunk: string) => chunk && emit({ type: "tool_output_chunk", ...which, chunk });
  emit({ type: "tool_started", ...which, args: valid.given });
  try {
    const context = toolContext(turn, valid, (chunk) => show(live.push(chunk)));
    const { text, failed, images, change, changes, endsTurn, isLog, waited } = asOutput(
      await abortable(valid.tool.execute(valid.args, context), signal),
    );
    return {
      outcome: failed ? "error" : "ok",
      text,
      images,
      change,
      changes,
      endsTurn,
      isLog,
      waited,
      mayHaveChanged: !harmless,
    };
  } catch (error) {
    if (signal.aborted) {
      return {
        outcome: "cancelled",
        text: "Cancelled while it ran: it may have had part of its effect.",
        fatal: error,
      };
    }
    // The model can correct bad input to a tool. Any other `AgentaoError` ends the turn.
    const fatal = error instanceof AgentaoError && error.code !== "invalid_spec" ? error : undefined;
    return { outcome: "error", text: `Error: ${messageOf(error)}`, fatal };
  } finally {
    show(live.flush());
  }
}

/** A tool written in plain JavaScript may return any value. */
function asOutput(returned: string | ToolOutput): ToolOutput {
  if (typeof returned === "string") return { text: returned };
  return typeof returned?.text === "string" ? returned : { text: JSON.stringify(returned) ?? "" };
}

async function cutIfTooLong(
  turn: Turn,
  { tool, harmless }: GovernedCall,
  result: CallResult,
  maxChars: number,
): Promise<CallResult> {
  if (result.text.length <= maxChars) return result;
  const { files, tempDirectory } = turn.pipeline;
  const path = join(tempDirectory(), "tool-outputs", `${tool.name}_${crypto.randomUUID().slice(0, 8)}.txt`);
  const savedTo = await files.writeBytes(path, new TextEncoder().encode(result.text)).then(() => path, () => undefined);
  const notice = `[The result has ${result.text.length} characters and was cut. ${
    savedTo ? `All of it is in ${savedTo}` : "Ask for less to see the rest"
  }]\n`;
  // A failing test in the middle of a log would otherwise be what is cut.
  const text = tool.kind === "execute" && !harmless ? withoutTestNoise(result.text) : result.text;
  return { ...result, savedTo, text: notice + headAndTail(text, maxChars - notice.length) };
}

export function toolContext(
  turn: Turn,
  { call, tool }: ValidCall,
  progress: (chunk: string) => void = () => {},
): ToolContext {
  const { pipeline, signal, emit } = turn;
  return {
    workingDirectory: pipeline.places.workingDirectory,
    files: pipeline.files,
    shell: pipeline.shell,
    signal,
    callId: call.id,
    maxResultChars: turn.window.maxResultChars,
    resolvePath: (path) => absolutePath(path, pipeline.places),
    mayRead: (realPath) => pipeline.policy().mayRead(realPath),
    async wouldAllow(args) {
      const { action } = await pipeline.policy().decide(tool, args);
      return action === "refuse" ? "deny" : action;
    },
    progress,
    emit,
    askUser: (question) => askUser(turn, tool.name, question),
  };
}

async function askUser(turn: Turn, toolName: string, question: Question): Promise<string> {
  const { pipeline, signal, emit } = turn;
  emit({ type: "ask_user_requested", ...question });
  if (!pipeline.askUser) {
    const message = "The model asked a question, and nobody is there to answer";
    if (pipeline.interactionPolicy === "reject") {
      const failure = { message: `${message}: ${question.question}`, tool_name: toolName, question: question.question };
      throw new AgentaoError({ type: "interaction_required", ...failure });
    }
    turn.tally.refusals.push({
      tool_name: toolName,
      args: { question: question.question },
      reason: "interaction_required",
    });
    return NOBODY_THERE;
  }
  const answer = await abortable(pipeline.askUser(question, signal), signal);
  emit({ type: "ask_user_answered", question: question.question, answer });
  return answer;
}
