import { type AgentaoError, invalidInput } from "../core/errors.ts";

/** The error for a file that a later release wrote. Reading it by guesswork could lose data. */
export function newerFormatError(path: string, found: string | number, supported: string | number): AgentaoError {
  return invalidInput(
    `${path} has format version ${found}, and this Agentao reads up to version ${supported}. Upgrade Agentao to open it`,
  );
}
