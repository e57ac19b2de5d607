import type { Environment } from "../../base/json.ts";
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
  return Object.assign({ storage: "local", env: commandVariables(spec) }, ...parts);
}

function fieldsWithValues(spec: ResolvedSpec) {
  return SPEC_FIELDS.flatMap((name) => {
    const value = name === "$schema" ? undefined : spec[name];
    return value === undefined ? [] : [{ field: FIELDS[name], value }];
  });
}

/** Parameters reach commands as variables, and are never pasted into one. They come first, so that `env` can read them. */
function commandVariables({ parameters, env }: ResolvedSpec): Environment | undefined {
  const given = Object.entries(parameters).map(([name, value]) => [
    `AGENTAO_PARAM_${name.toUpperCase()}`,
    // A value is data, so its dollar signs are escaped.
    value.replaceAll("$", () => "$$"),
  ]);
  return given.length > 0 ? { ...Object.fromEntries(given), ...env } : env;
}
