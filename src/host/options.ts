import type { Environment } from "../base/json.ts";
import type { BudgetLimits, Pricing } from "../core/budget.ts";
import type { Extension } from "../core/extension.ts";
import type { FileSystem, ShellExecutor } from "../core/ports/capabilities.ts";
import type { ModelClient, ModelSettings } from "../core/ports/model.ts";
import type {
  ApprovalStrategy,
  InteractionPolicy,
  PermissionMode,
  Rule,
  SandboxSettings,
} from "../core/ports/permissions.ts";
import type { AskUser, Tool } from "../core/tool.ts";
import type { McpServerConfig } from "../extensions/mcp/config.ts";
import type { McpRegistry } from "../extensions/mcp/registry.ts";
import type { MemoryStore } from "../extensions/memory/store.ts";
import type { WebOptions } from "../tools/web/options.ts";
import type { Storage } from "./storage.ts";

/** Receives what an agent logs. `console` is one. */
export type Logger = { debug(message: string): void; warn(message: string): void };

/** Everything that an agent can be given. Only the working directory and a model are required. */
export type AgentaoOptions = Partial<ModelSettings> & {
  /** An existing folder. With `filesystem`, a path within that. */
  workingDirectory: string;
  /** A model of your own, in place of `model`, `baseUrl` and the other model settings. */
  llmClient?: ModelClient;
  /** The size of the model's window. Default: 200,000. */
  maxContextTokens?: number;
  /** Takes the place of `AGENTAO.md` or `AGENTS.md`, even when it is empty. */
  projectInstructions?: string;

  /** Default: `workspace-write`. */
  permissionMode?: PermissionMode;
  /** Every command that no deny rule stops runs unasked, confined by the kernel sandbox, or else by your own `shell`. */
  auto?: boolean;
  /** What the model's commands leave running, such as a server, outlives the agent. It needs `full-access` and Linux. */
  keepProcesses?: boolean;
  /** Without `permissionMode`, starts in the mode that the settings name: `any`, or only a `narrower` one. */
  savedMode?: "any" | "narrower";
  /** Rules, as in a spec. A deny always wins. */
  permissions?: { allow?: readonly Rule[]; deny?: readonly Rule[] };
  /** Command lines that the model may run without a rule, as it may a spec's `verify`. A deny still wins. */
  allowedCommands?: readonly string[];
  sandbox?: SandboxSettings;
  /** Variables for commands, as in a spec: `$NAME` is filled in, `$$` is a dollar sign, and `PATH` may be relative. */
  env?: Environment;
  /** False turns off the built-in block on destructive commands. Only a host can do that. */
  hardline?: boolean;
  /** Decides on calls that need approval. Without it, they are refused. */
  approval?: ApprovalStrategy;
  /** Answers the model's questions. Without it, the model is told that nobody is there. */
  askUser?: AskUser;
  /** Default: `continue`. */
  interactionPolicy?: InteractionPolicy;
  /** The most model requests in a turn. Default: 100. */
  maxIterations?: number;
  /** What each turn may spend. */
  budget?: BudgetLimits;
  pricing?: Pricing;

  /** Tools of your own. One with the name of a built-in tool replaces it. */
  extraTools?: readonly Tool[];
  /** Built-in tools to leave out. */
  disableTools?: Iterable<string>;
  /** The only built-in and sub-agent tools to keep. */
  enabledTools?: Iterable<string>;
  /** Your own extensions of the agent loop. They are called after the built-in ones. */
  extensions?: readonly Extension[];
  web?: WebOptions;
  mcpRegistry?: McpRegistry;
  /** Servers beside the registry's, which they win over. As in a file, `$VAR` is expanded. */
  mcpServers?: Readonly<Record<string, McpServerConfig>>;
  /** The same with values taken literally, for entries that come from somebody who may not read your variables. */
  extraMcpServers?: Readonly<Record<string, McpServerConfig>>;
  pluginDirectories?: readonly string[];
  enableBuiltinAgents?: boolean;
  /** A person is present: background sub-agents may outlive their turn, and the bundled skills are offered. */
  interactive?: boolean;

  /** Takes the place of the sandbox's files. Confining it is then up to you. */
  filesystem?: FileSystem;
  /** Takes the place of the sandbox's shell. Confining it is then up to you. */
  shell?: ShellExecutor;
  /** The variables for commands, proxies and certificate authorities. Default: the process's, read on first need. */
  environment?: Environment;

  /** Where sessions, audit records, approval presets and memories are kept. `local` is what the binary uses. */
  storage?: Partial<Storage> | "local";
  /** The project's memories. */
  memoryStore?: MemoryStore;
  /** Keeps an audit record: in `storage.audit`, else in `.agentao/replays`. */
  replay?: boolean;
  /** The folder that holds `.agentao/replays`. Default: the working directory. */
  replayRoot?: string;
  /** False sends no traces, whatever the `OTEL_*` variables say. */
  traces?: boolean;
  logger?: Logger;
  /** A file that gets every event but the streamed chunks, as JSON Lines. */
  logFile?: string;
};

/** The options of {@linkcode buildFromEnvironment}. What is given wins over what the environment says. */
export type EnvironmentOptions = Partial<AgentaoOptions> & {
  /** Lets the project's own MCP servers, hooks and plugins run. */
  trustProject?: boolean;
  /** Reads no user or project configuration but deny rules, and keeps no state. */
  isolated?: boolean;
};

/** The options that a front end can only make once it has the agent. See {@linkcode Agentao.attach}. */
export type AttachOptions = Pick<AgentaoOptions, "approval" | "askUser" | "extensions">;
