// The table of spec fields. The compiler holds it to the types `Spec` and `ResolvedSpec`.
import { type JsonObject, withoutUnset } from "../../base/json.ts";
import { durationSchema, parseDurationMs } from "../../config/duration.ts";
import { variableNameSchema, variableValueSchema } from "../../config/env_schema.ts";
import {
  budgetSchema,
  count,
  isHttpUrl,
  name,
  names,
  pricingSchema,
  sandboxSchema,
  toBudgetLimits,
  toPricing,
} from "../../config/schemas.ts";
import { DEFAULT_MAX_ITERATIONS } from "../../core/budget.ts";
import { MODEL_API_NAMES } from "../../core/ports/model.ts";
import { INTERACTION_POLICIES, PERMISSION_MODES } from "../../core/ports/permissions.ts";
import { mcpServerSchema } from "../../extensions/mcp/config.ts";
import type { EnvironmentOptions } from "../../host/options.ts";
import * as z from "../../libs/zod.ts";
import { specAllowRuleSchema, specRuleSchema } from "../../policy/rule_schema.ts";
import { candidatesSchema, resolveCandidates } from "./candidates.ts";
import type { ResolvedSpec, Spec, SpecVerification } from "./types.ts";

export const OUTPUT_FORMATS = ["text", "json", "jsonl"] as const;

export type FieldName = keyof Spec;

/** What the loader has worked out before it resolves the fields one by one. */
export type ResolveContext = {
  /** The whole spec, merged and rendered, for a default that depends on another field. */
  spec: Spec;
  prompt: string;
  parameters: Record<string, string>;
  cwd: string;
  /** Makes a path absolute, starting at the working directory. */
  inWorkspace(path: string): string;
  /** Makes a path absolute, starting at the spec's folder. */
  besideSpec(path: string): string;
  loadSchema(schema: string | JsonObject): JsonObject;
};

/** One row of the table, for a field that is `Written` in a spec and `Resolved` once the spec is loaded. */
export type Field<Written, Resolved> = {
  /** Shown by editors. A default that is a single value is added to it. */
  description: string;
  /** A function, so that a run builds the schemas of only those fields that its spec uses. */
  schema(): z.ZodMiniType<NonNullable<Written>>;
  default?: NonNullable<Written>;
  /** Turns the written value, or else the default, into the resolved one. Without it, the value stays as it is. */
  resolve?(value: Written, context: ResolveContext): Resolved;
} & Destination<NonNullable<Resolved>>;

/** Where a field's value goes. Every row must say, so that no field can be accepted and then ignored. */
type Destination<Value> =
  | { agentOptions(value: Value): EnvironmentOptions }
  /** Left out when playback or a host's own client replaces the model. */
  | { modelOptions(value: Value): EnvironmentOptions }
  /** The field is no option of the agent, and this file reads it from the resolved spec. */
  | { usedBy: `src/${string}.ts` | "editors" };

/** Demands a `default` or a `resolve` wherever the written value would not fit the resolved type. */
type Conversion<Written, Resolved> = [Written] extends [Resolved] ? unknown
  : [NonNullable<Written>] extends [Resolved] ? { default: unknown } | { resolve: unknown }
  : { resolve: unknown };

type ResolvedValue<Name> = Name extends keyof ResolvedSpec ? ResolvedSpec[Name] : undefined;

type FieldTable = {
  [Name in keyof Required<Spec>]: Field<Spec[Name], ResolvedValue<Name>> & Conversion<Spec[Name], ResolvedValue<Name>>;
};

const command = () => z.string().check(z.regex(/\S/, "must not be empty"));
const commands = () => z.array(command());

/** `verify` may be one command, a list of them, or a mapping. */
export function toLongVerification(verify: Spec["verify"] = []): SpecVerification {
  if (typeof verify === "string") return { commands: [verify] };
  return "commands" in verify ? verify : { commands: verify };
}

/** A row can go anywhere, but existing rows keep their order: batch's task fingerprints depend on it. */
const TABLE: FieldTable = {
  $schema: {
    description: "The schema that editors check this file against. A run ignores it.",
    schema: z.string,
    resolve: () => undefined,
    usedBy: "editors",
  },
  prompt: {
    description: "The task. Required, unless --prompt gives it.",
    schema: z.string,
    resolve: (_, { prompt }) => prompt,
    usedBy: "src/run/task.ts",
  },
  instructions: {
    description: "Standing instructions, in place of the project's AGENTAO.md or AGENTS.md.",
    schema: z.string,
    resolve: (text) => text?.trim() ? text : undefined,
    agentOptions: (projectInstructions) => ({ projectInstructions }),
  },
  parameters: {
    description:
      "Values that --param can give. With any, prompt, instructions, cwd and attachments are Jinja templates.",
    schema: () =>
      z.array(z.strictObject({
        name: z.string().check(z.regex(/^[A-Za-z_]\w*$/, "must be letters, digits and _, not starting with a digit")),
        required: z.optional(z.boolean()),
        default: z.optional(z.string()),
        choices: z.optional(z.array(z.string()).check(z.minLength(1))),
      })),
    resolve: (_, { parameters }) => parameters,
    usedBy: "src/run/spec/agent_options.ts",
  },
  cwd: {
    description: "The working directory, relative to where the program was started. It must exist.",
    schema: name,
    resolve: (_, { cwd }) => cwd,
    agentOptions: (workingDirectory) => ({ workingDirectory }),
  },
  provider: {
    description:
      "The prefix of the key, URL and model variables, such as DEEPSEEK. Default: LLM_PROVIDER, else the one with a key.",
    schema: () => z.string().check(z.regex(/^[A-Za-z][\w-]*$/, "expected the prefix of its variables, such as OPENAI")),
    modelOptions: (provider) => ({ provider }),
  },
  model: {
    description: "The model's name. Default: the provider's _MODEL variable.",
    schema: name,
    modelOptions: (model) => ({ model }),
  },
  base_url: {
    description: "The server's URL, usually ending in /v1. Default: the provider's _BASE_URL variable.",
    schema: () => z.string().check(z.refine(isHttpUrl, "expected an http:// or https:// URL")),
    modelOptions: (baseUrl) => ({ baseUrl }),
  },
  api: {
    description: "Chat Completions, Responses or Anthropic's Messages. The default depends on the endpoint.",
    schema: () => z.enum(MODEL_API_NAMES),
    modelOptions: (api) => ({ api }),
  },
  reasoning_effort: {
    description: "How hard a reasoning model thinks, such as low or high. It is sent as it is.",
    schema: name,
    modelOptions: (reasoningEffort) => ({ reasoningEffort }),
  },
  fallback_models: {
    description: "Models to try in turn when the first is overloaded or gone.",
    schema: names,
    modelOptions: (fallbackModels) => ({ fallbackModels }),
  },
  context_tokens: {
    description: "The size of the model's context window. Default: AGENTAO_CONTEXT_TOKENS.",
    schema: () => count(1),
    agentOptions: (maxContextTokens) => ({ maxContextTokens }),
  },
  permission_mode: {
    description: "How much the agent may do.",
    schema: () => z.enum(PERMISSION_MODES),
    default: "workspace-write",
    agentOptions: (permissionMode) => ({ permissionMode }),
  },
  auto: {
    description: "Run every command that no deny rule stops, confined by the kernel sandbox.",
    schema: z.boolean,
    default: false,
    agentOptions: (auto) => ({ auto }),
  },
  keep_processes: {
    description: "What the model leaves running, such as a server, outlives the run. It needs full-access and Linux.",
    schema: z.boolean,
    agentOptions: (keepProcesses) => ({ keepProcesses }),
  },
  interaction_policy: {
    description:
      "On a refused call, reject ends the run and continue tells the model. Default: continue with auto, else reject.",
    schema: () => z.enum(INTERACTION_POLICIES),
    resolve: (policy, { spec }) => policy ?? (spec.auto ? "continue" : "reject"),
    agentOptions: (interactionPolicy) => ({ interactionPolicy }),
  },
  permissions: {
    description: "Rules that allow or deny tool calls. A deny always wins.",
    schema: () => z.partial(z.strictObject({ allow: z.array(specAllowRuleSchema), deny: z.array(specRuleSchema) })),
    resolve: ({ allow = [], deny = [] } = {}) => ({
      allow: allow.map((rule) => ({ ...rule, action: "allow" })),
      deny: deny.map((rule) => ({ ...rule, action: "deny" })),
    }),
    agentOptions: (permissions) => ({ permissions }),
  },
  sandbox: {
    description: "What commands may reach beyond the mode's defaults: network, paths and variables.",
    schema: sandboxSchema,
    resolve: (sandbox = {}, { inWorkspace }) =>
      withoutUnset({
        ...sandbox,
        writable: sandbox.writable?.map(inWorkspace),
        readable: sandbox.readable?.map(inWorkspace),
        unreadable: sandbox.unreadable?.map(inWorkspace),
      }),
    agentOptions: (sandbox) => ({ sandbox }),
  },
  env: {
    description:
      "Variables for setup, the model's commands and verify. $NAME is filled in, and entries of PATH may be relative.",
    schema: () => z.record(variableNameSchema(), z.union([variableValueSchema(), z.int(), z.boolean()])),
    resolve: (env) => env && Object.fromEntries(Object.entries(env).map(([name, value]) => [name, String(value)])),
    usedBy: "src/run/spec/agent_options.ts",
  },
  tools: {
    description: "The only tools to offer (enabled), or tools to leave out (disabled).",
    schema: () =>
      z.partial(z.strictObject({ enabled: names(), disabled: names() }))
        .check(z.refine(({ enabled, disabled }) => !enabled || !disabled, "give enabled or disabled, not both")),
    default: {},
    agentOptions: ({ enabled, disabled }) => ({ enabledTools: enabled, disableTools: disabled }),
  },
  skills: {
    description: "Skills to activate before the first request.",
    schema: names,
    default: [],
    usedBy: "src/run/task.ts",
  },
  plugins: {
    description: "Plugin folders, relative to this file.",
    schema: names,
    resolve: (paths = [], { besideSpec }) => paths.map(besideSpec),
    agentOptions: (pluginDirectories) => ({ pluginDirectories }),
  },
  mcp_servers: {
    description: "MCP servers by name. Write $NAME for a secret, which is then taken from that variable.",
    schema: () => z.record(name(), mcpServerSchema),
    default: {},
    agentOptions: (mcpServers) => ({ mcpServers }),
  },
  attachments: {
    description: "Text files and images to send with the prompt, relative to the working directory.",
    schema: names,
    resolve: (paths = [], { inWorkspace }) => paths.map(inWorkspace),
    usedBy: "src/run/task.ts",
  },
  resume: {
    description: "A session to continue: latest, or its id.",
    schema: name,
    usedBy: "src/run/task.ts",
  },
  setup: {
    description: "Commands to run before the model starts, confined but with the network on.",
    schema: () => z.union([command(), commands()]),
    default: [],
    resolve: (setup = []) => typeof setup === "string" ? [setup] : setup,
    usedBy: "src/run/task.ts",
  },
  verify: {
    description: "Commands that must pass before the run succeeds. The model is shown a failure and tries again.",
    schema: () =>
      z.union([
        command(),
        commands(),
        z.strictObject({
          commands: commands().check(z.minLength(1)),
          attempts: z.optional(count(1)),
          timeout: z.optional(durationSchema()),
          protect: z.optional(names()),
          before: z.optional(z.enum(["fail", "pass"])),
        }),
      ]),
    resolve(verify) {
      const { commands, attempts = 3, timeout = "10m", protect = [], before } = toLongVerification(verify);
      return commands.length === 0
        ? undefined
        : { commands, attempts, timeoutMs: parseDurationMs(timeout)!, protect, ...before && { before } };
    },
    agentOptions: ({ commands }) => ({ allowedCommands: commands }),
  },
  changes: {
    description: "Limits on the change: whether one is required, where, how large, and which files to leave out of it.",
    schema: () =>
      z.partial(z.strictObject({
        required: z.boolean(),
        within: names().check(z.minLength(1)),
        ignore: names(),
        max_files: count(1),
        max_lines: count(1),
      })),
    usedBy: "src/run/task.ts",
  },
  candidates: {
    description: "Several tries from the same base, perhaps with different models. verify chooses the one that stays.",
    schema: candidatesSchema,
    resolve: (candidates) => candidates && resolveCandidates(candidates),
    usedBy: "src/run/task_run.ts",
  },
  max_iterations: {
    description: "The most requests to the model.",
    schema: z.int,
    default: DEFAULT_MAX_ITERATIONS,
    agentOptions: (maxIterations) => ({ maxIterations }),
  },
  budget: {
    description:
      "Limits on time (such as 10m), tokens, tool calls and cost. cost_usd needs pricing for a model of unknown price.",
    schema: budgetSchema,
    resolve: (budget) => toBudgetLimits(budget),
    agentOptions: (budget) => ({ budget }),
  },
  pricing: {
    description: "US dollars for a million tokens.",
    schema: pricingSchema,
    agentOptions: (pricing) => ({ pricing: toPricing(pricing) }),
  },
  replay: {
    description: "Record the run under .agentao/replays.",
    schema: z.boolean,
    default: false,
    agentOptions: (replay) => ({ replay }),
  },
  output: {
    description: "The result's format, a JSON Schema that the answer must fit, and a file for the patch.",
    schema: () =>
      z.partial(z.strictObject({
        format: z.enum(OUTPUT_FORMATS),
        schema: z.union([name(), z.record(z.string(), z.unknown()) as z.ZodMiniType<JsonObject>]),
        patch: name(),
      })),
    resolve: ({ format = "text", schema, patch } = {}, { inWorkspace, loadSchema }) =>
      withoutUnset({
        format,
        schema: schema === undefined ? undefined : loadSchema(schema),
        patch: patch && inWorkspace(patch),
      }),
    usedBy: "src/run/task.ts",
  },
};

/** The table without each row's own types, for code that treats all fields alike. */
export const FIELDS = TABLE as Readonly<Record<FieldName, Field<unknown, unknown>>>;

export const SPEC_FIELDS = Object.keys(FIELDS) as FieldName[];

/** The schema of a spec that has no fields but these. */
export function buildSpecSchema(fields: readonly FieldName[] = SPEC_FIELDS): z.ZodMiniType<Spec> {
  return z.strictObject(Object.fromEntries(fields.map((field) => [field, z.optional(FIELDS[field].schema())])));
}
