import type { JsonObject } from "../../base/json.ts";
import type { BudgetSettings, PricingSettings } from "../../config/schemas.ts";
import type { BudgetLimits } from "../../core/budget.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import type { PermissionMode, Rule, SandboxSettings } from "../../core/ports/permissions.ts";
import type { McpServerConfig } from "../../extensions/mcp/config.ts";

/** A value that a spec takes from `--param`. */
export type SpecParameter = { name: string; required?: boolean; default?: string; choices?: readonly string[] };

/** A rule in a spec. The list that holds it gives its action. */
export type SpecRule = { tool: string; args?: Rule["args"]; domain?: Rule["domain"] };

/** The commands that decide whether the task is done. */
export type SpecVerification = {
  commands: readonly string[];
  /** How often the commands are run at most. */
  attempts?: number;
  /** The limit on each command: `90s`, `10m`, or a number of seconds. */
  timeout?: string | number;
  /** Globs of files that the agent must leave as they are. */
  protect?: readonly string[];
  /** Runs the commands before the model. With `fail`, a pass means that there is nothing to do; with `pass`, a failure ends the run. */
  before?: "fail" | "pass";
};

/** Limits on what a run may change. Globs start at the working directory. */
export type SpecChanges = {
  /** A run that changes nothing fails. */
  required?: boolean;
  /** Globs of the only files that may change. */
  within?: readonly string[];
  /** Globs of files that are left out of the changes and the patch, and accepted as they are. */
  ignore?: readonly string[];
  max_files?: number;
  /** Added and removed lines together. */
  max_lines?: number;
};

/** The model of one try. What it leaves out is the spec's. */
export type CandidateModel = { model?: string; pricing?: PricingSettings };

/** Several tries at a task, of which `verify` chooses one. */
export type SpecCandidates = {
  /** The most tries. Default: the length of `models`. */
  count?: number;
  /** One for each try, in order. The last repeats. */
  models?: readonly (string | CandidateModel)[];
  /** Tries at a time. */
  parallel?: number;
  /** `first` stops at the first try that passes; `smallest` runs all, and takes the fewest changed lines. */
  pick?: "first" | "smallest";
};

/** How a run's result is printed. */
export type OutputFormat = "text" | "json" | "jsonl";

/** One task, as it is written in a YAML or JSON file. `docs/spec.md` describes each field. */
export type Spec = {
  /** For editors; it is ignored. */
  $schema?: string;
  /** The task. */
  prompt?: string;
  /** Replaces the project's `AGENTAO.md`. */
  instructions?: string;
  /** With any of these, `prompt`, `instructions`, `cwd` and `attachments` are Jinja templates. */
  parameters?: readonly SpecParameter[];
  /** The working directory, relative to the process's. */
  cwd?: string;
  /** The prefix of the key, URL and model variables. */
  provider?: string;
  model?: string;
  base_url?: string;
  api?: ModelSettings["api"];
  reasoning_effort?: string;
  /** Tried in turn when the model is overloaded or gone. */
  fallback_models?: readonly string[];
  /** The size of the model's window. */
  context_tokens?: number;
  permission_mode?: PermissionMode;
  /** Every command that no deny rule stops runs, confined by the kernel sandbox. */
  auto?: boolean;
  /** What the model's commands leave running outlives the run. It needs `full-access` and Linux. */
  keep_processes?: boolean;
  /** Whether a refused call ends the run, or goes back to the model. */
  interaction_policy?: "reject" | "continue";
  permissions?: { allow?: readonly SpecRule[]; deny?: readonly SpecRule[] };
  sandbox?: SandboxSettings;
  /** Variables for `setup`, the model's commands and `verify`. `$NAME` reads what a command would get. */
  env?: Readonly<Record<string, string | number | boolean>>;
  tools?: { enabled?: readonly string[]; disabled?: readonly string[] };
  /** Activated before the first request. */
  skills?: readonly string[];
  /** Plugin folders, relative to the spec's. */
  plugins?: readonly string[];
  mcp_servers?: Readonly<Record<string, McpServerConfig>>;
  /** Text files and images that go with the prompt. */
  attachments?: readonly string[];
  /** `latest`, or a session's id. */
  resume?: string;
  /** Commands to run before the model starts. */
  setup?: string | readonly string[];
  verify?: string | readonly string[] | SpecVerification;
  changes?: SpecChanges;
  candidates?: SpecCandidates;
  /** The most requests to the model. */
  max_iterations?: number;
  budget?: BudgetSettings;
  pricing?: PricingSettings;
  /** Record the run under `.agentao/replays`. */
  replay?: boolean;
  /** `schema` is a JSON Schema for the answer, or its file; `patch` is where the changes are written as a diff. */
  output?: { format?: OutputFormat; schema?: string | JsonObject; patch?: string };
};

/** What flags change in a spec. */
export type SpecOverrides = Omit<Spec, "verify" | "candidates"> & {
  verify?: Partial<Pick<SpecVerification, "commands" | "protect">>;
  candidates?: { count?: number; escalate?: string };
};

/** The fields that always have a value once a spec is loaded. */
type Defaulted =
  | "prompt"
  | "cwd"
  | "permission_mode"
  | "interaction_policy"
  | "sandbox"
  | "tools"
  | "skills"
  | "plugins"
  | "mcp_servers"
  | "attachments"
  | "max_iterations"
  | "replay";

/** The fields whose resolved form has another type than the written one. */
type Rewritten =
  | "$schema"
  | "parameters"
  | "env"
  | "permissions"
  | "setup"
  | "verify"
  | "candidates"
  | "budget"
  | "output";

/** A spec that is ready to run: merged and rendered, with its defaults, a real `cwd`, and every other path absolute. */
export type ResolvedSpec = Omit<Spec, Defaulted | Rewritten> & Required<Pick<Spec, Defaulted>> & {
  /** Only those that have a value. */
  parameters: Record<string, string>;
  env?: Record<string, string>;
  /** Each rule has its `action`. */
  permissions: { allow: Rule[]; deny: Rule[] };
  setup: readonly string[];
  verify?: {
    commands: readonly string[];
    attempts: number;
    timeoutMs: number;
    protect: readonly string[];
    before?: SpecVerification["before"];
  };
  candidates?: Required<Pick<SpecCandidates, "parallel" | "pick">> & { tries: readonly CandidateModel[] };
  budget: BudgetLimits;
  output: { format: OutputFormat; schema?: JsonObject; patch?: string };
};
