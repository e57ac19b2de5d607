import type { Enforcement } from "../core/ports/permissions.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Features } from "./features.ts";
import type { AgentaoOptions } from "./options.ts";

/** The sandbox's own report, with a gap added for each thing that runs outside the sandbox. */
export async function reportEnforcement(
  sandbox: Sandbox,
  options: AgentaoOptions,
  features: Features | undefined,
): Promise<Enforcement> {
  const enforcement = await sandbox.enforcement();
  const outside = (what: string, names: readonly string[]) =>
    names.length > 0 ? [`${what} run outside the sandbox: ${names.join(", ")}`] : [];
  const servers = features?.mcp?.status().map(({ name }) => name) ?? [];
  const hooked = features?.plugins.filter(({ hooks }) => hooks.length > 0).map(({ name }) => name) ?? [];
  const gaps = [
    ...enforcement.gaps,
    ...outside("MCP servers", servers),
    ...outside("The hooks of plugins", hooked),
    ...outside("The host's own", (["filesystem", "shell", "extraTools"] as const).filter((name) => options[name])),
  ];
  return options.shell ? { ...enforcement, kernel: "none", network: "on", gaps } : { ...enforcement, gaps };
}
