import type { EnvironmentOptions } from "../../host/options.ts";
import { FIELDS, SPEC_FIELDS } from "./fields.ts";
import type { ResolvedSpec } from "./types.ts";

/** A spec's choice of model. */
export function toModelOptions(spec: ResolvedSpec): EnvironmentOptions {
  const parts = fieldsWithValues(spec).map(({ field, value }) => "modelOptions" in field && field.modelOptions(value));
  return Object.assign({}, ...parts);
}

/** The rest of a spec as the options of an agent. */
export function toAgentOptions(spec: ResolvedSpec): EnvironmentOptions {
  const parts = fieldsWithValues(spec).map(({ field, value }) => "agentOptions" in field && field.agentOptions(value));
  return Object.assign({ storage: "local" }, ...parts);
}

function fieldsWithValues(spec: ResolvedSpec) {
  return SPEC_FIELDS.flatMap((name) => {
    const value = name === "$schema" ? undefined : spec[name];
    return value === undefined ? [] : [{ field: FIELDS[name], value }];
  });
}

/** Parameters reach the operator's commands as variables, and are never pasted into one. */
export function parameterVariables({ parameters }: ResolvedSpec): Record<string, string> {
  return Object.fromEntries(
    Object.entries(parameters).map(([name, value]) => [`AGENTAO_PARAM_${name.toUpperCase()}`, value]),
  );
}
