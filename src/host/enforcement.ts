import type { Extension } from "../core/extension.ts";
import type { Enforcement } from "../core/ports/permissions.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { AgentaoOptions } from "./options.ts";

/** The sandbox's own report, with a gap added for each thing that runs outside the sandbox. */
export async function reportEnforcement(
  sandbox: Sandbox,
  options: AgentaoOptions,
  extensions: readonly Extension[],
): Promise<Enforcement> {
  const enforcement = await sandbox.enforcement();
  const injected = (["filesystem", "shell", "extraTools"] as const).filter((name) => options[name]);
  const outside = [
    ...extensions.flatMap((extension) => extension.runsOutsideSandbox?.() ?? []),
    { what: "The host's own", names: injected },
  ].filter(({ names }) => names.length > 0);
  const gaps = [
    ...enforcement.gaps,
    ...outside.map(({ what, names }) => `${what} run outside the sandbox: ${names.join(", ")}`),
  ];
  return options.shell ? { ...enforcement, kernel: "none", network: "on", gaps } : { ...enforcement, gaps };
}
