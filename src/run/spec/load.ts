import { isJsonObject, type Json, type JsonObject, withoutUnset } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import { checkSizeAndDepth, parseDocument } from "../../config/documents/documents.ts";
import { createFieldLocator } from "../../config/documents/positions.ts";
import { type FieldPath, parseWithCoercion, type Source, validationError } from "../../config/documents/validation.ts";
import { resolveWorkingDirectory } from "../../config/places.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { withCandidateFlags } from "./candidates.ts";
import {
  buildSpecSchema,
  type FieldName,
  FIELDS,
  type ResolveContext,
  SPEC_FIELDS,
  toLongVerification,
} from "./fields.ts";
import { findForeignSettings } from "./foreign_settings.ts";
import { parameterValues } from "./parameters.ts";
import { loadSchema } from "./schema_files.ts";
import { findSecrets } from "./secrets.ts";
import type { ResolvedSpec, Spec, SpecOverrides } from "./types.ts";

export type { ResolvedSpec };

export type SpecInput = {
  /** A file's text, its name for messages and its folder; or a value. */
  source: { text: string; name: string; folder: string } | { value: unknown };
  /** From flags. Each replaces the field of its name; those under `output` and `verify` replace one by one. */
  overrides: SpecOverrides;
  parameters: Record<string, string>;
  processDirectory: string;
  home?: string;
};

const COMMAND_LINE = "command line";
/** Each attachment path is rendered as a template, so their count is capped to bound that work. */
const MAX_ATTACHMENTS = 200;

/** The fields that come first in a resolved spec. This list is part of the fingerprint's format, and never grows. */
export const LEADING_FIELDS: readonly FieldName[] = [
  "permission_mode",
  "interaction_policy",
  "max_iterations",
  "replay",
  "tools",
  "skills",
  "mcp_servers",
  "setup",
];

/** Checks, merges and renders a spec. Whatever is wrong with it is thrown as `invalid_spec`. */
export async function loadSpec(input: SpecInput): Promise<ResolvedSpec> {
  const { source, processDirectory, home } = input;
  const inFile = "text" in source ? createFieldLocator(source.text, source.name) : () => "spec";
  const written = validateSpec("text" in source ? parseDocument(source.text, source.name) : source.value, inFile);
  const overrides = validateSpec(withMergedFlags(input.overrides, written), COMMAND_LINE);
  const where: Source = (path) => path[0] !== "output" && path[0]! in overrides ? COMMAND_LINE : inFile(path);
  const merged = { ...written, ...overrides };
  if (merged.output) merged.output = { ...written.output, ...overrides.output };

  if (merged.attachments && merged.attachments.length > MAX_ATTACHMENTS) {
    throw validationError([{ path: ["attachments"], message: `names more than ${MAX_ATTACHMENTS} files` }], where);
  }
  if (merged.candidates && toLongVerification(merged.verify).commands.length === 0) {
    throw validationError([{ path: ["candidates"], message: "needs verify, which chooses among the tries" }], where);
  }
  if (merged.keep_processes && (merged.permission_mode !== "full-access" || merged.candidates)) {
    const message = merged.candidates
      ? "cannot go with candidates, since one try's processes would disturb the next"
      : "needs permission_mode: full-access, since a sandbox ends with its run";
    throw validationError([{ path: ["keep_processes"], message }], where);
  }
  const parameters = parameterValues(merged.parameters ?? [], input.parameters, where);
  const spec = { ...merged, ...await renderTemplates(merged, parameters, where) };
  if (!spec.prompt?.trim()) {
    const message = merged.prompt?.trim() ? "is empty once its template is filled in" : "is required: say what to do";
    throw validationError([{ path: ["prompt"], message }], where);
  }

  const from = (workingDirectory: string) => (path: string) => absolutePath(path, { workingDirectory, home });
  const cwd = blamingField(["cwd"], where, () => resolveWorkingDirectory(from(processDirectory)(spec.cwd ?? ".")));
  const besideSpec = from("folder" in source ? from(processDirectory)(source.folder) : processDirectory);
  return resolveFields({
    spec,
    prompt: spec.prompt,
    parameters,
    cwd,
    inWorkspace: from(cwd),
    besideSpec,
    loadSchema: (schema) =>
      blamingField(
        ["output", "schema"],
        where,
        () => loadSchema(typeof schema === "string" ? besideSpec(schema) : schema, besideSpec(".")),
      ),
  });
}

function withMergedFlags({ candidates, ...others }: SpecOverrides, written: Spec): Spec {
  const merged = withMergedVerification(others, written);
  return candidates ? { ...merged, candidates: withCandidateFlags(written.candidates, candidates) } : merged;
}

/** A flag's protected files are added to the spec's, since replacing those would silently leave them open. */
function withMergedVerification({ verify, ...others }: Omit<SpecOverrides, "candidates">, written: Spec): Spec {
  if (!verify) return others;
  const inSpec = toLongVerification(written.verify);
  const commands = verify.commands ?? inSpec.commands;
  if (commands.length === 0) throw invalidInput("--protect needs a check: add --verify COMMAND, or verify in the spec");
  return { ...others, verify: { ...inSpec, commands, protect: [...inSpec.protect ?? [], ...verify.protect ?? []] } };
}

/** Batch's task fingerprints hash a resolved spec as JSON, so the order of its keys must not change. */
function resolveFields(context: ResolveContext): ResolvedSpec {
  const written = Object.keys(context.spec) as FieldName[];
  const order = new Set<FieldName>([...LEADING_FIELDS, ...written, "cwd", ...SPEC_FIELDS]);
  const entries = [...order].map((name) => {
    const field = FIELDS[name];
    const value = context.spec[name] ?? field.default;
    return [name, field.resolve ? field.resolve(value, context) : value];
  });
  return withoutUnset(Object.fromEntries(entries));
}

function validateSpec(document: unknown, source: Source): Spec {
  if (document === null) return {};
  if (!isJsonObject(document)) {
    throw validationError(
      [{ path: [], message: 'expected a mapping of fields, such as "prompt: Fix the test"' }],
      source,
    );
  }
  checkSizeAndDepth(document, "spec");
  const value = withoutEmptyFields(document);
  if (Object.keys(value).length === 0) return {};
  const secrets = findSecrets(value);
  if (secrets.length > 0) throw validationError(secrets, source);
  const foreign = findForeignSettings(value);
  if (foreign.length > 0) throw validationError(foreign, source);
  const fields = SPEC_FIELDS.filter((field) => field in value);
  // An unknown key needs the whole schema, to find the field that was meant.
  const schema = fields.length === Object.keys(value).length ? buildSpecSchema(fields) : buildSpecSchema();
  return parseWithCoercion(schema, value, source);
}

/**
 * Null counts as unset, as in a `deny:` whose rules are commented out. Inside a rule or `tools` it stays an error,
 * since leaving something out there widens rights.
 */
function withoutEmptyFields(document: JsonObject): JsonObject {
  const cleaned = (value: Json) => isJsonObject(value) ? withoutUnset(value) : value;
  return Object.fromEntries(
    Object.entries(document).flatMap(([field, value]) => {
      if (value === undefined || (value === null && SPEC_FIELDS.includes(field as FieldName))) return [];
      return [[field, field === "tools" ? value : Array.isArray(value) ? value.map(cleaned) : cleaned(value)]];
    }),
  );
}

/** Without parameters there are no templates, so that `{{ x }}` in a prompt stays as it is. */
async function renderTemplates(spec: Spec, values: Record<string, string>, source: Source): Promise<Spec> {
  if (!spec.parameters?.length) return {};
  const render = (await import("./templates.ts")).templateRenderer(spec.parameters, values, source);
  const fill = (template: string | undefined, ...path: FieldPath) => template && render(template, path);
  const cwd = fill(spec.cwd, "cwd");
  if (cwd?.trim() === "") {
    throw validationError([{ path: ["cwd"], message: "is empty once its template is filled in" }], source);
  }
  return withoutUnset({
    prompt: fill(spec.prompt, "prompt"),
    instructions: fill(spec.instructions, "instructions"),
    cwd,
    attachments: spec.attachments?.flatMap((path, index) => fill(path, "attachments", index) || []),
  });
}

/** Puts the field's place before the message of whatever `action` throws. */
function blamingField<T>(path: FieldPath, source: Source, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw validationError([{ path, message: messageOf(error) }], source);
  }
}
