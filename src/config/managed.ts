import type { BudgetLimits } from "../core/budget.ts";
import { invalidInput } from "../core/errors.ts";
import { PERMISSION_MODES, type PermissionMode, type Rule, type SandboxSettings } from "../core/ports/permissions.ts";
import * as z from "../libs/zod.ts";
import { readText } from "../os/files.ts";
import { specRuleSchema } from "../policy/rule_schema.ts";
import { parseJsonDocument } from "./documents/documents.ts";
import { createFieldLocator } from "./documents/positions.ts";
import { parseWithSchema } from "./documents/validation.ts";
import {
  budgetSchema,
  isHttpUrl,
  name,
  networkSchema,
  pricingSchema,
  type PricingSettings,
  toBudgetLimits,
} from "./schemas.ts";

/** Fixed, so that no variable or flag can point a run at a more permissive file. */
export const MANAGED_POLICY_PATH = Deno.build.os === "windows"
  ? "C:\\ProgramData\\agentao\\policy.json"
  : "/etc/agentao/policy.json";

/** An MCP server that may run: one with this command, or below this URL. */
export type AllowedMcpServer = { name?: string; command?: string; args?: readonly string[]; url?: string };

/** What a machine's administrator allows. A list that is absent allows anything; an empty one allows nothing. */
export type ManagedPolicy = {
  path: string;
  deny: readonly Rule[];
  maxMode?: PermissionMode;
  /** False forbids `auto`. */
  auto?: boolean;
  /** The limits on a `sandbox` block. With `extra_paths: false`, its `writable` and `readable` are ignored. */
  sandbox: Pick<SandboxSettings, "required" | "network" | "unix_sockets"> & { extra_paths?: boolean };
  allowedEndpoints?: readonly string[];
  allowedMcpServers?: readonly AllowedMcpServer[];
  budget: BudgetLimits;
  /** Replaces a spec's pricing, which could otherwise evade the cost limit with prices of zero. */
  pricing?: PricingSettings;
};

type ModeAndSandbox = { mode: PermissionMode; sandbox: SandboxSettings };

function policySchema() {
  const url = z.string().check(z.refine(isHttpUrl, "expected an http:// or https:// URL"));
  const server = z.partial(z.strictObject({ name: name(), command: name(), args: z.array(z.string()), url }))
    .check(z.refine(({ command, url }) => !command !== !url, "give either a command or a url; anyone can use a name"));
  return z.partial(z.strictObject({
    deny: z.array(specRuleSchema),
    max_mode: z.enum(PERMISSION_MODES),
    auto: z.boolean(),
    sandbox: z.partial(z.strictObject({
      required: z.boolean(),
      network: networkSchema(),
      unix_sockets: z.boolean(),
      extra_paths: z.boolean(),
    })),
    allowed_endpoints: z.array(url),
    allowed_mcp_servers: z.array(server),
    budget: budgetSchema(),
    pricing: pricingSchema(),
  })).check(z.refine(({ budget, pricing }) => !budget?.cost_usd || pricing !== undefined, {
    path: ["budget", "cost_usd"],
    error: "needs pricing beside it",
  }));
}

/** Throws if the file is there but cannot be used. A blank one may have been cut off, so it is malformed too. */
export function readManagedPolicy(path: string): ManagedPolicy | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  const written = parseWithSchema(policySchema(), parseJsonDocument(text, path), createFieldLocator(text, path));
  return {
    path,
    deny: (written.deny ?? []).map((rule) => ({ ...rule, action: "deny" })),
    maxMode: written.max_mode,
    auto: written.auto,
    sandbox: written.sandbox ?? {},
    allowedEndpoints: written.allowed_endpoints,
    allowedMcpServers: written.allowed_mcp_servers,
    budget: toBudgetLimits(written.budget),
    pricing: written.pricing,
  };
}

/** Clamps the requested mode and sandbox settings to the managed limits, and warns of each one that it changes. */
export function limitModeAndSandbox(
  managed: ManagedPolicy | undefined,
  requested: ModeAndSandbox,
  warn: (message: string) => void = () => {},
): ModeAndSandbox {
  if (!managed) return requested;
  const report = (what: string) => warn(`The managed policy (${managed.path}) ${what}`);
  // Under full-access there is no sandbox, so any limit on the sandbox rules that mode out.
  const { required, network = true, unix_sockets = true, extra_paths = true } = managed.sandbox;
  const confined = required || network !== true || !unix_sockets || !extra_paths;
  const ceilings = [requested.mode, managed.maxMode, confined && "workspace-write"];
  // The modes are listed from the strictest, so this picks the lowest ceiling.
  const mode = PERMISSION_MODES.find((candidate) => ceilings.includes(candidate))!;
  if (mode !== requested.mode) report(`lowers the mode from ${requested.mode} to ${mode}`);

  const sandbox = { ...requested.sandbox };
  function override<Key extends keyof SandboxSettings>(key: Key, value: SandboxSettings[Key]): void {
    const isChanged = sandbox[key] !== undefined && JSON.stringify(sandbox[key]) !== JSON.stringify(value);
    if (isChanged) report(`sets sandbox.${key} to ${JSON.stringify(value)}`);
    sandbox[key] = value;
  }
  if (confined) override("required", true);
  if (network !== true && sandbox.network) override("network", intersectHosts(sandbox.network, network));
  if (!unix_sockets) override("unix_sockets", false);
  if (!extra_paths) { for (const key of ["writable", "readable"] as const) override(key, []); }
  return { mode, sandbox };
}

/** Whether `auto` is in force. If it was requested and is forbidden, this warns. */
export function limitAuto(managed: ManagedPolicy | undefined, requested: boolean, warn: (message: string) => void) {
  if (!requested || managed?.auto !== false) return requested;
  warn(`The managed policy (${managed.path}) forbids auto, so commands need allow rules`);
  return false;
}

/** Clamps a budget to the managed ceilings. A ceiling also applies where no limit was requested. */
export function limitBudget(
  managed: ManagedPolicy | undefined,
  requested: BudgetLimits,
  warn: (message: string) => void,
): BudgetLimits {
  if (!managed) return requested;
  const budget = { ...requested };
  for (const [key, ceiling] of Object.entries(managed.budget) as [keyof BudgetLimits, number][]) {
    const limit = requested[key] ?? ceiling;
    if (limit > ceiling) {
      warn(`The managed policy (${managed.path}) lowers the budget's ${key} from ${limit} to ${ceiling}`);
    }
    budget[key] = Math.min(limit, ceiling);
  }
  return budget;
}

/** Throws unless the policy lets requests go to this base URL. */
export function checkEndpoint(managed: ManagedPolicy | undefined, baseUrl: string): void {
  if (!managed?.allowedEndpoints || managed.allowedEndpoints.some((allowed) => isUrlWithin(baseUrl, allowed))) return;
  const { origin, pathname } = new URL(baseUrl);
  throw invalidInput(
    `The managed policy (${managed.path}) does not allow the endpoint ${origin}${pathname}; ` +
      `it allows ${managed.allowedEndpoints.join(", ") || "none"}`,
  );
}

/** Whether the policy allows an MCP server. `target` is its entry as it would be started, with variables expanded. */
export function allowsMcpServer(
  managed: ManagedPolicy | undefined,
  name: string,
  target: { command?: string; args?: readonly (string | number | boolean)[]; url?: string },
): boolean {
  return managed?.allowedMcpServers?.some((allowed) =>
    (allowed.name ?? name) === name &&
    allowed.command === target.command &&
    (allowed.url && target.url ? isUrlWithin(target.url, allowed.url) : allowed.url === target.url) &&
    (!allowed.args || JSON.stringify(allowed.args) === JSON.stringify((target.args ?? []).map(String)))
  ) ?? true;
}

function intersectHosts(
  requested: true | readonly string[],
  allowed: false | readonly string[],
): false | readonly string[] {
  const known = (allowed || []).map((host) => host.toLowerCase());
  const common = requested === true ? known : requested.filter((host) => known.includes(host.toLowerCase()));
  return common.length > 0 && common;
}

/** Whether a URL is at or below the allowed one. An escaped slash fails, since a server may decode it. */
function isUrlWithin(text: string, allowed: string): boolean {
  const [url, base] = [URL.parse(text), new URL(allowed)];
  return url?.origin === base.origin && !/%2f|%5c|\.\.;/i.test(url.pathname) &&
    `${url.pathname}/`.startsWith(base.pathname.replace(/\/?$/, "/"));
}
