import { type AgentaoError, invalidInput } from "../core/errors.ts";

/** The refusal of a file that a later release wrote. Guessing at it could lose what it holds. */
export function newerFormat(path: string, found: string | number, supported: string | number): AgentaoError {
  return invalidInput(
    `${path} has format version ${found}, and this Agentao reads up to version ${supported}. Upgrade Agentao to open it`,
  );
}
