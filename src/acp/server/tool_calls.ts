import type { JsonObject } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import type { Places } from "../../core/places.ts";
import type { FileChange } from "../../core/tool.ts";
import type { ToolCall, ToolCallContent, ToolCallLocation, ToolKind } from "../../libs/acp.ts";
import { withAgent } from "../../views/labels.ts";
import { codeFence } from "../../views/markdown.ts";

const KINDS: ReadonlyMap<string, ToolKind> = new Map([
  ["read_file", "read"],
  ["list_directory", "read"],
  ["write_file", "edit"],
  ["replace", "edit"],
  ["glob", "search"],
  ["search_file_content", "search"],
  ["web_search", "search"],
  ["run_shell_command", "execute"],
  ["web_fetch", "fetch"],
]);

/** A call by the model or, with `agent`, by a sub-agent. */
export type RequestedCall = { id: string; tool: string; args: JsonObject; agent?: string };

/** Puts one session's tool calls into the protocol's terms. */
export class ToolCalls {
  readonly #places: Places;
  readonly #uses = new Map<string, number>();

  constructor(places: Places) {
    this.#places = places;
  }

  /** A call keeps the model's id. Some servers give the same one in every reply, so a repeat gets a number. */
  open(call: RequestedCall): ToolCall {
    const uses = (this.#uses.get(call.id) ?? 0) + 1;
    this.#uses.set(call.id, uses);
    return {
      toolCallId: uses === 1 ? call.id : `${call.id}#${uses}`,
      title: withAgent(call.tool, call.agent),
      name: call.tool,
      kind: KINDS.get(call.tool) ?? "other",
      status: "pending",
      rawInput: call.args,
      locations: this.#findLocations(call),
    };
  }

  /** An edit as a diff, and the first line that it changes. */
  edit({ path: shown, before, after, line = 1 }: FileChange): { diff: ToolCallContent; location: ToolCallLocation } {
    const path = absolutePath(shown, this.#places);
    const [oldLines, newLines] = [(before ?? "").split("\n"), after.split("\n")];
    const offset = newLines.findIndex((text, index) => text !== oldLines[index]);
    return {
      diff: { type: "diff", path, oldText: before, newText: after },
      location: { path, line: line + (offset < 0 ? newLines.length - 1 : offset) },
    };
  }

  /** An argument of another tool may have the same name and mean something else. */
  #findLocations({ tool, args }: RequestedCall): ToolCallLocation[] | undefined {
    const path = KINDS.has(tool) && (args.file_path ?? args.directory_path);
    return path && typeof path === "string" ? [{ path: absolutePath(path, this.#places) }] : undefined;
  }
}

/** Editors render content as Markdown. A fence that nothing inside can close keeps a tool's text as it is. */
export function verbatim(text: string): ToolCallContent {
  const fence = codeFence(text, 3);
  return { type: "content", content: { type: "text", text: `${fence}\n${text.replace(/\n$/, "")}\n${fence}` } };
}
