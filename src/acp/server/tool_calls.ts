import type { JsonObject } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import type { FileChange } from "../../core/tool.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { ToolCall, ToolCallContent, ToolCallLocation } from "../../libs/acp.ts";
import { changeHeading } from "../../views/diff.ts";
import { fencedBlock } from "../../views/format.ts";
import { withAgent } from "../../views/labels.ts";

/** A call by the model or, with `agent`, by a sub-agent. */
type RequestedCall = { id: string; tool: string; args: JsonObject; agent?: string };

/** Puts one session's tool calls into the protocol's terms. */
export class ToolCalls {
  readonly #agent: Agentao;
  readonly #uses = new Map<string, number>();

  constructor(agent: Agentao) {
    this.#agent = agent;
  }

  /** A call keeps the model's id. Some servers give the same one in every reply, so a repeat gets a number. */
  open(call: RequestedCall): ToolCall {
    const uses = (this.#uses.get(call.id) ?? 0) + 1;
    this.#uses.set(call.id, uses);
    const kind = this.#agent.listTools().find(({ name }) => name === call.tool)?.kind ?? "other";
    return {
      toolCallId: uses === 1 ? call.id : `${call.id}#${uses}`,
      title: withAgent(call.tool, call.agent),
      name: call.tool,
      kind,
      status: "pending",
      rawInput: call.args,
      // In a tool of no known kind, an argument such as `file_path` may mean something else.
      locations: kind === "other" ? undefined : this.#findLocations(call.args),
    };
  }

  /** An edit as a diff, and the first line that it changes. */
  edit(change: FileChange): { content: ToolCallContent[]; location: ToolCallLocation } {
    const { path: shown, before, after, line = 1, movedFrom, isDeleted } = change;
    const path = absolutePath(shown, this.#agent.surroundings);
    const [oldLines, newLines] = [(before ?? "").split("\n"), after.split("\n")];
    const offset = newLines.findIndex((text, index) => text !== oldLines[index]);
    return {
      content: [
        // The protocol's diff can express neither a move nor a deletion.
        ...movedFrom || isDeleted ? [verbatim(changeHeading(change))] : [],
        { type: "diff", path, oldText: before, newText: after },
      ],
      location: { path, line: line + (offset < 0 ? newLines.length - 1 : offset) },
    };
  }

  #findLocations(args: JsonObject): ToolCallLocation[] | undefined {
    const path = args.file_path ?? args.directory_path;
    return path && typeof path === "string" ? [{ path: absolutePath(path, this.#agent.surroundings) }] : undefined;
  }
}

/** Wraps text in a code block, since editors render content as Markdown. */
export function verbatim(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text: fencedBlock(text.replace(/\n$/, "")) } };
}
