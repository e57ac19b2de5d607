import { absolutePath } from "../../base/paths.ts";
import { abortable } from "../../base/time.ts";
import { AgentaoError } from "../errors.ts";
import type { Question, ToolContext } from "../tool.ts";
import type { Turn } from "../turn_state.ts";
import type { ValidCall } from "./validate.ts";

const NOBODY_THERE = "Nobody is there to answer. Decide for yourself, and state what you assumed.";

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
