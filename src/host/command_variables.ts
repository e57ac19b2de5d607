// The option `env`: variables for the operator's and the model's commands.
import { delimiter } from "node:path";
import type { Environment } from "../base/json.ts";
import { absolutePath } from "../base/paths.ts";
import { expandReferences } from "../base/variables.ts";
import type { OperatorContext } from "../core/places.ts";

/**
 * Gives the values of `env`, in its order, so that one can read an earlier one. References see only `inherited`, which
 * is what a command gets anyway, so they cannot bring back a withheld secret.
 */
export function resolveCommandVariables(
  env: Environment,
  inherited: Environment,
  context: OperatorContext,
): Environment {
  const resolved: Record<string, string> = {};
  for (const [name, written] of Object.entries(env)) {
    const known = { ...inherited, PWD: context.workingDirectory, ...resolved };
    const ifUnset = (missing: string) => {
      if (Object.hasOwn(context.environment, missing)) {
        context.warn(
          `env.${name} reads $${missing}, which is withheld from commands, so it reads nothing. ` +
            "sandbox.env can pass on any variable but a provider's key",
        );
      }
      return "";
    };
    const value = written.split("$$").map((part) => expandReferences(part, known, ifUnset)).join("$");
    resolved[name] = name === "PATH" ? withAbsoluteEntries(value, context) : value;
  }
  return resolved;
}

/** A relative entry would stop working after a `cd`, and an empty one would mean whatever folder a command is in. */
function withAbsoluteEntries(searchPath: string, context: OperatorContext): string {
  return searchPath.split(delimiter).filter(Boolean).map((entry) => absolutePath(entry, context)).join(delimiter);
}
