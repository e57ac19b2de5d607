import { createRedactor } from "../../src/policy/secrets/redactor.ts";

/** What an extension is made with. It keeps the warnings and events that it is given. */
export function extensionHost(workingDirectory, overrides = {}) {
  const warnings = [];
  const events = [];
  const environment = { PATH: Deno.env.get("PATH") };
  return {
    workingDirectory,
    environment,
    childEnvironment: environment,
    isolated: false,
    trustsProject: () => Promise.resolve(false),
    sessionId: () => "this-session",
    mode: () => "workspace-write",
    redactor: createRedactor(),
    warn: (message) => warnings.push(message),
    emit: (event) => events.push(event),
    warnings,
    events,
    ...overrides,
  };
}
