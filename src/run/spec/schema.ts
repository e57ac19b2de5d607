import type { JsonObject } from "../../base/json.ts";
import { durationSchema } from "../../config/duration.ts";
import { budgetSchema, count, isHttpUrl, name, names, pricingSchema, sandboxSchema } from "../../config/schemas.ts";
import { INTERACTION_POLICIES, PERMISSION_MODES } from "../../core/ports/permissions.ts";
import { mcpServerSchema } from "../../extensions/mcp/config.ts";
import * as z from "../../libs/zod.ts";
import { specRuleSchema } from "../../policy/rule_schema.ts";
import type { Spec } from "./types.ts";

export type { OutputFormat, ResolvedSpec, Spec } from "./types.ts";

export const OUTPUT_FORMATS = ["text", "json", "jsonl"] as const;

const commands = () => z.array(z.string().check(z.regex(/\S/, "must not be empty")));

/** A function for each field, so that a run builds the schemas of only those fields that its spec uses. */
const FIELDS: { [Field in keyof Spec]-?: () => z.ZodMiniType<NonNullable<Spec[Field]>> } = {
  $schema: z.string,
  prompt: z.string,
  instructions: z.string,
  parameters: () =>
    z.array(z.strictObject({
      name: z.string().check(z.regex(/^[A-Za-z_]\w*$/, "must be letters, digits and _, not starting with a digit")),
      required: z.optional(z.boolean()),
      default: z.optional(z.string()),
      choices: z.optional(z.array(z.string()).check(z.minLength(1))),
    })),
  cwd: name,
  provider: () => z.string().check(z.regex(/^[A-Za-z][\w-]*$/, "expected the prefix of its variables, such as OPENAI")),
  model: name,
  base_url: () => z.string().check(z.refine(isHttpUrl, "expected an http:// or https:// URL")),
  api: () => z.enum(["chat", "responses"]),
  reasoning_effort: name,
  fallback_models: names,
  context_tokens: () => count(1),
  permission_mode: () => z.enum(PERMISSION_MODES),
  interaction_policy: () => z.enum(INTERACTION_POLICIES),
  permissions: () => z.partial(z.strictObject({ allow: z.array(specRuleSchema), deny: z.array(specRuleSchema) })),
  sandbox: sandboxSchema,
  tools: () =>
    z.partial(z.strictObject({ enabled: names(), disabled: names() }))
      .check(z.refine(({ enabled, disabled }) => !enabled || !disabled, "give enabled or disabled, not both")),
  skills: names,
  plugins: names,
  mcp_servers: () => z.record(name(), mcpServerSchema),
  attachments: names,
  resume: name,
  setup: commands,
  verify: () =>
    z.union([
      commands(),
      z.strictObject({
        commands: commands().check(z.minLength(1)),
        attempts: z.optional(count(1)),
        timeout: z.optional(durationSchema()),
        protect: z.optional(names()),
      }),
    ]),
  max_iterations: z.int,
  budget: budgetSchema,
  pricing: pricingSchema,
  replay: z.boolean,
  output: () =>
    z.partial(z.strictObject({
      format: z.enum(OUTPUT_FORMATS),
      schema: z.union([name(), z.record(z.string(), z.unknown()) as z.ZodMiniType<JsonObject>]),
      patch: name(),
    })),
};

export const SPEC_FIELDS = Object.keys(FIELDS) as (keyof Spec)[];

/** The schema of a spec that has no fields but these. */
export function schemaOfFields(fields: readonly (keyof Spec)[]): z.ZodMiniType<Spec> {
  return z.strictObject(Object.fromEntries(fields.map((field) => [field, z.optional(FIELDS[field]())])));
}

export const specSchema: z.ZodMiniType<Spec> = z.lazy(() => schemaOfFields(SPEC_FIELDS));
