import type { JsonObject } from "../base/json.ts";
import type { EventBody } from "./events.ts";
import type { Image } from "./messages.ts";
import type { FileSystem, ShellExecutor } from "./ports/capabilities.ts";

/** Something that a call touches, for policy to judge. `argument` names the argument that it came from. */
export type Effect =
  /**
   * `folder: true` says that the call works on what lies below the path, and asks `mayRead` about each file. `false`
   * says that it works on one file. If it is left out, anything but an existing file must pass as both.
   */
  | { kind: "read" | "write"; path: string; argument: string; folder?: boolean }
  | { kind: "command"; command: string; cwd: string }
  /** Domain rules for `web_fetch`, and the modes' host lists, apply to the URL. */
  | { kind: "fetch"; url: string };

/** An edit, for a person to see. `before` is null for a new file. A large file is given as the passage that changed. */
export type FileChange = {
  path: string;
  before: string | null;
  after: string;
  line?: number;
  movedFrom?: string;
  isDeleted?: true;
};

/** A tool's result, where a plain string does not say enough. */
export type ToolOutput = {
  text: string;
  /** The call ran and did not succeed, as with a non-zero exit. */
  failed?: boolean;
  change?: FileChange;
  /** In place of `change`, for a call that changes several files, or moves or deletes one. */
  changes?: FileChange[];
  /** Shown to the model after `text`, which should name them, since not every model can see images. */
  images?: readonly Image[];
  /** The text is mostly routine, as a passing test run's is. A long one is cut short, and saved whole to a file. */
  isLog?: boolean;
  /** The call waited for something else to happen, so it may be repeated more often before that counts as a loop. */
  waited?: boolean;
  /** Ends the turn with `text` as its answer. */
  endsTurn?: boolean;
};

/** A question for the user. */
export type Question = {
  question: string;
  header?: string;
  options?: readonly string[];
  multiple?: boolean;
  allow_custom?: boolean;
};

/** Puts a question to the user and gives the answer. */
export type AskUser = (question: Question, signal: AbortSignal) => string | Promise<string>;

/** What a tool works with. */
export type ToolContext = {
  readonly workingDirectory: string;
  readonly files: FileSystem;
  readonly shell: ShellExecutor;
  readonly signal: AbortSignal;
  readonly callId: string;
  /** A longer result is cut, and the rest is saved to a file. A tool that can page should stay below this. */
  readonly maxResultChars: number;
  /** Makes a path absolute as policy did: from the working directory, with `~` expanded. */
  resolvePath(path: string): string;
  /** Whether the contents of the file at this real path may be shown. */
  mayRead(realPath: string): boolean;
  /** Whether this tool could be called unasked with other arguments, such as the target of a redirect. */
  wouldAllow(args: JsonObject): Promise<"allow" | "ask" | "deny">;
  /** Shows live output. */
  progress(chunk: string): void;
  emit(event: EventBody): void;
  /** Gives the user's answer, or a text that says that nobody is there. */
  askUser(question: Question): Promise<string>;
};

/** The broad sort of a tool, which front ends use to choose how to show a call. */
export type ToolKind = "read" | "edit" | "search" | "execute" | "fetch" | "other";

/** A call to another tool that would do a part of what a call does. */
export type CallPart = { tool: Tool; args: JsonObject };

/** A tool. What `execute` throws goes to the model as a failed result. */
export type Tool<Args = JsonObject> = {
  readonly name: string;
  readonly description: string;
  /** JSON Schema of the arguments. */
  readonly parameters: JsonObject;
  /** Default: `other`. A tool of kind `execute` runs the commands that its effects name. */
  readonly kind?: ToolKind;
  /** Where a tool that is not built in or the host's own comes from: an MCP server, or a sub-agent's definition. */
  readonly source?: "mcp" | "agent";
  /** It acts on the main conversation, so sub-agents do not get it. */
  readonly mainAgentOnly?: boolean;
  /** It changes nothing, so it runs in every mode and beside other reads. */
  readonly readOnly?: boolean;
  /** It may delete or overwrite something. */
  readonly destructive?: boolean;
  /** A call needs approval unless a rule or the mode decides. */
  readonly requiresConfirmation?: boolean;
  /** All that it does is ask the user, so it is not offered where a question would lead nowhere. */
  readonly onlyAsks?: boolean;
  /** Other tools without which this one is neither offered nor run. A replacement for one of them does not count. */
  readonly needs?: readonly Tool[];
  /** Whether to offer it to the model of this name. Any model may still call it. */
  suitsModel?(model: string): boolean;
  /**
   * Gives this tool's arguments for a call that is meant for it but is written another way. `given` is the call's text
   * if that is not a JSON object.
   */
  recognize?(name: string, given: JsonObject | string): JsonObject | undefined;
  /** The calls that together would do the same. Policy and the extensions judge and see each, but none of them runs. */
  parts?(args: Args): CallPart[];
  /** Checks the arguments and fills in defaults. Without it they are checked against `parameters`. */
  parse?(args: JsonObject): Args;
  effects?(args: Args): Effect[];
  /** Says why a call with these arguments needs approval, for a tool whose other calls do not. */
  needsApproval?(args: Args): string | undefined;
  /** The arguments whose values a suggested allow rule pins, so that approving one call does not approve all. */
  readonly ruleArguments?: readonly string[];
  /** What the call would change, without changing it. */
  preview?(args: Args, context: ToolContext): Promise<FileChange | FileChange[] | undefined>;
  execute(args: Args, context: ToolContext): string | ToolOutput | Promise<string | ToolOutput>;
};

/** Leaves out each tool that needs one that is not among these. */
export function usableTools(tools: readonly Tool[]): Tool[] {
  return tools.filter(({ needs = [] }) => needs.every((needed) => tools.includes(needed)));
}
