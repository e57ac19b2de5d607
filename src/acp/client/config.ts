import { join } from "node:path";
import { LONGEST_TIMER_MS } from "../../base/time.ts";
import { readJsonFile } from "../../config/documents/documents.ts";
import { messageOf } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import * as z from "../../libs/zod.ts";
import { readText } from "../../os/files.ts";
import { AcpClientError } from "./errors.ts";

const milliseconds = z.int().check(z.positive(), z.maximum(LONGEST_TIMER_MS));

const agentSchema = z.strictObject({
  command: z.string().check(z.minLength(1)),
  args: z._default(z.array(z.string()), []),
  env: z._default(z.record(z.string(), z.string()), {}),
  cwd: z._default(z.string(), "."),
  description: z._default(z.string(), ""),
  startupTimeoutMs: z._default(milliseconds, 10_000),
  requestTimeoutMs: z._default(milliseconds, 60_000),
  maxRecoverableRestarts: z._default(z.int().check(z.nonnegative()), 3),
  autoStart: z._default(z.boolean(), true),
  // Existing files have these two. See `warnOfUnused`.
  capabilities: z.optional(z.record(z.string(), z.unknown())),
  nonInteractivePolicy: z.nullish(z.strictObject({ mode: z.enum(["reject_all", "accept_all"]) })),
});

const fileSchema = z.strictObject({
  $schema: z.optional(z.string()),
  servers: z._default(z.record(z.string().check(z.regex(/^\S+$/, "a name cannot hold spaces")), agentSchema), {}),
});

export type AgentConfig = z.infer<typeof agentSchema>;

/** The agents in the project's `acp.json`, if the project is trusted. One faulty entry fails the whole file. */
export async function configuredAgents(context: OperatorContext): Promise<Record<string, AgentConfig>> {
  if (context.isolated) return {};
  const path = join(context.workingDirectory, ".agentao", "acp.json");
  try {
    if (!readText(path)?.trim() || !await context.trustsProject("ACP agents (.agentao/acp.json)")) return {};
    const { servers = {} } = readJsonFile(path, fileSchema) ?? {};
    for (const [name, config] of Object.entries(servers)) {
      warnOfUnused(config, (message) => context.warn(`${path}: servers.${name}.${message}. Remove it`));
    }
    return servers;
  } catch (cause) {
    throw new AcpClientError("config_invalid", messageOf(cause), { cause });
  }
}

/** These keys have no effect. That only matters if they ask for something, so their defaults cause no warning. */
function warnOfUnused({ capabilities = {}, nonInteractivePolicy }: AgentConfig, warn: (message: string) => void): void {
  if (Object.keys(capabilities).length > 0) {
    warn("capabilities has no effect: an agent is offered neither our files nor our terminal");
  }
  if (nonInteractivePolicy?.mode === "accept_all") {
    warn("nonInteractivePolicy has no effect: agents run only from the terminal, where you are asked each time");
  }
}
