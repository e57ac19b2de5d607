import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import { checkExtent, parseDocument } from "../../config/documents/documents.ts";
import { placesIn } from "../../config/documents/positions.ts";
import { type FieldPath, refusal, type Source, validateLeniently } from "../../config/documents/validation.ts";
import { durationMs } from "../../config/duration.ts";
import { existingFolder } from "../../config/places.ts";
import { budgetOf, withoutUnset } from "../../config/schemas.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { readText } from "../../os/files.ts";
import { parameterValues } from "./parameters.ts";
import { schemaOfFields, SPEC_FIELDS, specSchema } from "./schema.ts";
import { secretsIn } from "./secrets.ts";
import type { ResolvedSpec, Spec } from "./types.ts";

export type { ResolvedSpec };

export type SpecInput = {
  /** A file's text, its name for messages and its folder; or a value. */
  source: { text: string; name: string; folder: string } | { value: unknown };
  /** From flags. Each replaces the field of its name; those under `output` replace one by one. */
  overrides: Partial<Spec>;
  parameters: Record<string, string>;
  processDirectory: string;
  home?: string;
};

const COMMAND_LINE = "command line";
/** Each is a template with limits of its own, so their number bounds the work. */
const MAX_ATTACHMENTS = 200;
const DEFAULT_MAX_ITERATIONS = 100;
const DEFAULT_VERIFY_ATTEMPTS = 3;
const DEFAULT_VERIFY_TIMEOUT = "10m";

/** Checks, merges and renders a spec. Whatever is wrong with it is thrown as `invalid_spec`. */
export async function loadSpec(input: SpecInput): Promise<ResolvedSpec> {
  const { source, processDirectory, home } = input;
  const inFile = "text" in source ? placesIn(source.text, source.name) : () => "spec";
  const written = checked("text" in source ? parseDocument(source.text, source.name) : source.value, inFile);
  const overrides = checked(input.overrides, COMMAND_LINE);
  const where: Source = (path) => path[0] !== "output" && path[0]! in overrides ? COMMAND_LINE : inFile(path);
  const { $schema: _forEditors, ...merged } = { ...written, ...overrides };

  if (merged.attachments && merged.attachments.length > MAX_ATTACHMENTS) {
    throw refusal([{ path: ["attachments"], message: `names more than ${MAX_ATTACHMENTS} files` }], where);
  }
  const parameters = parameterValues(merged.parameters ?? [], input.parameters, where);
  const spec = { ...merged, ...await rendered(merged, parameters, where) };
  if (!spec.prompt?.trim()) {
    const message = merged.prompt?.trim() ? "is empty once its template is filled in" : "is required: say what to do";
    throw refusal([{ path: ["prompt"], message }], where);
  }
  if (spec.budget?.cost_usd !== undefined && !spec.pricing) {
    throw refusal([{ path: ["budget", "cost_usd"], message: "needs pricing: {input, output} beside it" }], where);
  }

  const from = (workingDirectory: string) => (path: string) => absolutePath(path, { workingDirectory, home });
  const cwd = at(["cwd"], where, () => existingFolder(from(processDirectory)(spec.cwd ?? ".")));
  const inWorkspace = from(cwd);
  const besideSpec = from("folder" in source ? from(processDirectory)(source.folder) : processDirectory);
  const { format = "text", schema, patch } = { ...written.output, ...overrides.output };
  const { writable, readable, unreadable } = spec.sandbox ?? {};
  return withoutUnset({
    permission_mode: "workspace-write",
    interaction_policy: "reject",
    max_iterations: DEFAULT_MAX_ITERATIONS,
    replay: false,
    tools: {},
    skills: [],
    mcp_servers: {},
    setup: [],
    ...spec,
    prompt: spec.prompt,
    instructions: spec.instructions?.trim() ? spec.instructions : undefined,
    cwd,
    parameters,
    permissions: {
      allow: (spec.permissions?.allow ?? []).map((rule) => ({ ...rule, action: "allow" })),
      deny: (spec.permissions?.deny ?? []).map((rule) => ({ ...rule, action: "deny" })),
    },
    sandbox: withoutUnset({
      ...spec.sandbox,
      writable: writable?.map(inWorkspace),
      readable: readable?.map(inWorkspace),
      unreadable: unreadable?.map(inWorkspace),
    }),
    plugins: (spec.plugins ?? []).map(besideSpec),
    attachments: (spec.attachments ?? []).map(inWorkspace),
    verify: verificationOf(spec.verify),
    budget: budgetOf(spec.budget),
    output: withoutUnset({
      format,
      schema: typeof schema === "string"
        ? at(["output", "schema"], where, () => readSchema(besideSpec(schema)))
        : schema,
      patch: patch && inWorkspace(patch),
    }),
  });
}

function checked(document: unknown, source: Source): Spec {
  if (document === null) return {};
  if (!isJsonObject(document)) {
    throw refusal([{ path: [], message: 'expected a mapping of fields, such as "prompt: Fix the test"' }], source);
  }
  checkExtent(document, "spec");
  const value = withoutEmptyFields(document);
  if (Object.keys(value).length === 0) return {};
  const secrets = secretsIn(value);
  if (secrets.length > 0) throw refusal(secrets, source);
  const fields = SPEC_FIELDS.filter((field) => field in value);
  // An unknown key needs the whole schema, to find the field that was meant.
  const schema = fields.length === Object.keys(value).length ? schemaOfFields(fields) : specSchema;
  return validateLeniently(schema, value, source);
}

/**
 * Null counts as unset, as in a `deny:` whose rules are commented out. Inside a rule or `tools` it stays an error, since
 * leaving something out there widens rights.
 */
function withoutEmptyFields(document: JsonObject): JsonObject {
  const cleaned = (value: Json) => isJsonObject(value) ? withoutUnset(value) : value;
  return Object.fromEntries(
    Object.entries(document).flatMap(([field, value]) => {
      if (value === undefined || (value === null && SPEC_FIELDS.includes(field as keyof Spec))) return [];
      return [[field, field === "tools" ? value : Array.isArray(value) ? value.map(cleaned) : cleaned(value)]];
    }),
  );
}

/** Without parameters there are no templates, so that `{{ x }}` in a prompt stays as it is. */
async function rendered(spec: Spec, values: Record<string, string>, source: Source): Promise<Spec> {
  if (!spec.parameters?.length) return {};
  const render = (await import("./templates.ts")).templateRenderer(spec.parameters, values, source);
  const fill = (template: string | undefined, ...path: FieldPath) => template && render(template, path);
  const cwd = fill(spec.cwd, "cwd");
  if (cwd?.trim() === "") {
    throw refusal([{ path: ["cwd"], message: "is empty once its template is filled in" }], source);
  }
  return withoutUnset({
    prompt: fill(spec.prompt, "prompt"),
    instructions: fill(spec.instructions, "instructions"),
    cwd,
    attachments: spec.attachments?.flatMap((path, index) => fill(path, "attachments", index) || []),
  });
}

function verificationOf(verify: Spec["verify"]): ResolvedSpec["verify"] {
  if (verify === undefined) return undefined;
  const long = "commands" in verify ? verify : { commands: verify };
  const { commands, attempts = DEFAULT_VERIFY_ATTEMPTS, timeout = DEFAULT_VERIFY_TIMEOUT, protect = [] } = long;
  return commands.length === 0 ? undefined : { commands, attempts, timeoutMs: durationMs(timeout)!, protect };
}

function readSchema(path: string): JsonObject {
  const text = readText(path);
  if (text === undefined) throw invalidInput(`${path} does not exist`);
  const schema = parseDocument(text, path);
  if (!isJsonObject(schema)) throw invalidInput(`${path} does not hold a JSON Schema object`);
  return schema;
}

/** Puts the field's place before the message of whatever `action` throws. */
function at<T>(path: FieldPath, source: Source, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw refusal([{ path, message: messageOf(error) }], source);
  }
}
