import type { Json, JsonObject } from "../../base/json.ts";
import type { FileChange, Tool } from "../tool.ts";

/** How much an agent may do. */
export type PermissionMode = "read-only" | "plan" | "workspace-write" | "full-access";

/** The modes, from the least rights to the most. */
export const PERMISSION_MODES: readonly PermissionMode[] = ["read-only", "plan", "workspace-write", "full-access"];

/** What a refused call does to a turn: `reject` ends it, `continue` tells the model and goes on. */
export type InteractionPolicy = "reject" | "continue";

export const INTERACTION_POLICIES: readonly InteractionPolicy[] = ["reject", "continue"];

/** A rule as its author wrote it, other keys included. */
export type Rule = {
  readonly tool?: string;
  readonly action?: string;
  readonly args?: Readonly<Record<string, string>>;
  readonly domain?: { url_arg?: string; allowlist?: readonly string[]; blocklist?: readonly string[] };
  readonly [other: string]: Json | undefined;
};

/** Rules with one origin. The origin decides their precedence, and `source` names it for people. */
export type RuleSet = {
  origin: "managed" | "spec" | "user" | "project" | "approval";
  source: string;
  rules: readonly Rule[];
};

/** The `sandbox` block of a spec or of the user's settings. */
export type SandboxSettings = {
  /** True opens the network; a list opens those hosts (`host` or `host:port`) only. */
  network?: boolean | readonly string[];
  writable?: readonly string[];
  readable?: readonly string[];
  unreadable?: readonly string[];
  /** Secret-shaped variables that commands may see. */
  env?: readonly string[];
  unix_sockets?: boolean;
  /** False lets commands run where there is no kernel sandbox. */
  required?: boolean;
};

/** The sandbox layers that were in force during a run, and the gaps that they left. */
export type Enforcement = {
  mode: PermissionMode;
  deno: string[];
  kernel: "landlock" | "mounts" | "seatbelt" | "none";
  network: "off" | "loopback" | "hosts" | "on";
  gaps: string[];
};

/** A policy's decision on one call. */
export type Verdict = {
  /** `refuse` is for a path that no tool may touch: the model gets an error, and even a strict run goes on. */
  action: "allow" | "ask" | "deny" | "refuse";
  /** A code such as `mode-preset:read-only` or `hardline:power`. */
  reason: string;
  /** The same as a sentence, for the model and for people. */
  explanation: string;
  rule?: Rule;
  /** What the operator could change to let the call run. The model cannot act on it, and is not told. */
  advice?: string;
  /** With `ask`: a narrow allow rule that would let this call run. Where nobody can approve, it also fits similar commands. */
  suggestedRule?: Rule;
  /** With `ask`: where nobody can approve, the call is refused and the turn goes on, since the model has another way. */
  refuseIfUnattended?: boolean;
  /** The call cannot change anything: a read-only tool, or commands from the inspection list. */
  harmless: boolean;
};

/** The mode and its rules in the order in which they are tried. */
export type ActivePermissions = { mode: PermissionMode; rules: Rule[]; loadedSources: string[] };

/** Judges calls under one mode and one list of rules. It never changes. */
export type Policy = {
  decide(tool: Tool, args: JsonObject): Promise<Verdict>;
  /** Whether any call of the tool could run. `canAsk` says whether somebody can approve one. */
  offers(tool: Tool, canAsk: boolean): boolean;
  /** Whether a file's contents may be shown, given its real path. Searches ask this of each file. */
  mayRead(realPath: string): boolean;
  /** Whether any command at all can run, and whether a rule opens more than the inspection list. */
  readonly commands: "none" | "inspection" | "allowed";
  /** The patterns of the rules that allow and deny commands, to tell the model. */
  commandPatterns(): { allowed: string[]; denied: string[] };
  describe(): ActivePermissions;
  /** A warning for each rule that fits none of these names, or none of the arguments that `tools` show. */
  unmatchedRules(toolNames: readonly string[], tools: readonly Tool[], pendingSources?: readonly string[]): string[];
};

/** A call that waits for approval. */
export type ApprovalRequest = {
  callId: string;
  toolName: string;
  args: JsonObject;
  /** Names the sub-agent that made the call. */
  agent?: string;
  explanation: string;
  suggestedRule?: Rule;
  /** Whether these allow rules would let the call run. */
  coveredBy(rules: readonly Rule[]): Promise<boolean>;
  /** What an edit of one file would do. */
  preview(): Promise<FileChange | undefined>;
  /** The same for any edit, with moves and deletions. Empty if it cannot be shown whole. */
  previewAll(): Promise<FileChange[]>;
  signal: AbortSignal;
};

/** `remember` is an allow rule, kept as an approval preset. */
export type ApprovalAnswer = { approved: boolean; remember?: Rule };

/** Decides on the calls that policy leaves open. An exception counts as a refusal. */
export type ApprovalStrategy = { approve(request: ApprovalRequest): Promise<ApprovalAnswer> };

/** Keeps secrets out of text. */
export type Redactor = {
  /** Learns a secret value. */
  add(secret: string): void;
  /** Masks the known values. Whatever the model or a person gets has been through this. */
  mask(text: string): string;
  /** The spellings of known values that the text holds. */
  find(text: string): string[];
  /** The same for text that comes in pieces: it holds back what may be the start of a secret. */
  stream(): { push(chunk: string): string; flush(): string };
  /** For events and records: masks known values, token-shaped strings and the values of secret-named keys. */
  scrub<T>(value: T): T;
};
