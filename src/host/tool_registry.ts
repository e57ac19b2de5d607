import { didYouMean } from "../base/text.ts";
import { invalidInput } from "../core/errors.ts";
import { type Tool, usableTools } from "../core/tool.ts";
import type { AgentaoOptions } from "./options.ts";
import { lintTools } from "./tool_lint.ts";

/** The names that `disableTools` takes. */
export const BUILT_IN_TOOL_NAMES: readonly string[] = [
  "activate_skill",
  "apply_patch",
  "ask_user",
  "cancel_background_agent",
  "check_background_agent",
  "glob",
  "list_directory",
  "read_file",
  "replace",
  "run_shell_command",
  "save_memory",
  "search_file_content",
  "todo_write",
  "wait_for_job",
  "web_fetch",
  "web_search",
  "write_file",
];

/** The terminal's tools for plan mode. The preset of that mode allows them by name, so no host may take these names. */
export const PLAN_TOOL_NAMES: readonly string[] = ["plan_save", "plan_finalize"];

type ToolSelection = Pick<AgentaoOptions, "extraTools" | "disableTools" | "enabledTools">;

const AGENT_PREFIX = "agent_";
const MCP_PREFIX = "mcp_";

/** Applies a host's choices to the tools that the product and its extensions provide. */
export class ToolRegistry {
  readonly #warn: (message: string) => void;
  readonly #enabled: ReadonlySet<string> | undefined;
  readonly #removed: Set<string>;
  readonly #added = new Map<string, Tool>();

  constructor(selection: ToolSelection, warn: (message: string) => void) {
    this.#warn = warn;
    this.#removed = new Set(selection.disableTools);
    this.#enabled = selection.enabledTools && new Set(selection.enabledTools);
    if (this.#enabled && this.#removed.size > 0) {
      throw invalidInput("Tools can be enabled or disabled by list, not both");
    }
    for (const name of this.#removed) requireKnown("disable", name, BUILT_IN_TOOL_NAMES);
    for (const tool of selection.extraTools ?? []) {
      if (this.#added.has(tool.name)) throw invalidInput(`extraTools has two tools named "${tool.name}"`);
      this.add(tool);
    }
    for (const name of this.#enabled ?? []) {
      requireUnreserved(name);
      if (!name.startsWith(AGENT_PREFIX)) requireKnown("enable", name, [...BUILT_IN_TOOL_NAMES, ...this.#added.keys()]);
    }
  }

  /** Checks the sub-agents among `enabledTools`, which are found only when the agent starts. */
  checkEnabledAgents(provided: readonly Tool[]): void {
    const known = [...provided.map(({ name }) => name), ...this.#added.keys()];
    for (const name of this.#enabled ?? []) if (name.startsWith(AGENT_PREFIX)) requireKnown("enable", name, known);
  }

  /** Replaces any tool of the same name. It throws instead if that tool is among `kept`. */
  add(tool: Tool, kept: readonly Tool[] = []): void {
    const issues = lintTools([tool]);
    const errors = issues.filter(({ level }) => level === "error");
    if (errors.length > 0) throw invalidInput(errors.map(({ message }) => message).join(". "));
    requireUnreserved(tool.name);
    if (kept.some(({ name }) => name === tool.name)) {
      throw invalidInput(`There is already a tool "${tool.name}"; pass { replace: true } to replace it`);
    }
    for (const { message } of issues) this.#warn(message);
    this.#added.set(tool.name, tool);
  }

  remove(name: string): void {
    requireUnreserved(name);
    this.#added.delete(name);
    this.#removed.add(name);
  }

  /** The tools under the host's choices as they are now, sorted by name. Extensions' tools may still come and go. */
  snapshot(provided: () => readonly Tool[]): () => Tool[] {
    const added = new Map(this.#added);
    const removed = new Set(this.#removed);
    const isSelected = ({ name }: Tool) =>
      !added.has(name) && !removed.has(name) &&
      (!this.#enabled || this.#enabled.has(name) ||
        !(BUILT_IN_TOOL_NAMES.includes(name) || name.startsWith(AGENT_PREFIX)));
    return () =>
      usableTools([...provided().filter(isSelected), ...added.values()]).sort((a, b) => a.name < b.name ? -1 : 1);
  }
}

function requireKnown(action: string, name: string, known: readonly string[]): void {
  if (known.includes(name)) return;
  throw invalidInput(`Cannot ${action} "${name}": there is no such built-in tool${didYouMean(name, known)}`);
}

function requireUnreserved(name: string): void {
  if (typeof name !== "string") throw invalidInput("A tool's name must be a string");
  if (name.startsWith(MCP_PREFIX) || PLAN_TOOL_NAMES.includes(name)) {
    throw invalidInput(
      `The tool name "${name}" is reserved for ${name.startsWith(MCP_PREFIX) ? "MCP servers" : "plan mode"}`,
    );
  }
}

/** An extension's tool replaces no other, so a name that is already taken would be offered twice. */
export function checkExtensionTools(tools: readonly Tool[]): void {
  const error = lintTools(tools).find(({ level }) => level === "error");
  if (error) throw invalidInput(error.message);
  const names = tools.map(({ name }) => name);
  const taken = names.find((name, index) =>
    BUILT_IN_TOOL_NAMES.includes(name) || name.startsWith(MCP_PREFIX) || name.startsWith(AGENT_PREFIX) ||
    names.indexOf(name) < index
  );
  if (taken) throw invalidInput(`An extension cannot name a tool "${taken}"; to replace a tool, use extraTools`);
}
