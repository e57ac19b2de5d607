import { isJsonObject } from "../base/json.ts";
import { didYouMean } from "../base/text.ts";
import { parseWithSchema } from "../config/documents/validation.ts";
import { variableNameSchema, variableValueSchema } from "../config/env_schema.ts";
import { sandboxSchema } from "../config/schemas.ts";
import type { BudgetLimits, Pricing } from "../core/budget.ts";
import { invalidInput } from "../core/errors.ts";
import type { ModelSettings } from "../core/ports/model.ts";
import { INTERACTION_POLICIES, PERMISSION_MODES } from "../core/ports/permissions.ts";
import * as z from "../libs/zod.ts";
import { specAllowRuleSchema, specRuleSchema } from "../policy/rule_schema.ts";
import { MODEL_SETTINGS } from "./models.ts";
import type { AgentaoOptions } from "./options.ts";

const OTHER_OPTIONS: Readonly<Record<Exclude<keyof AgentaoOptions, keyof ModelSettings>, true>> = {
  workingDirectory: true,
  llmClient: true,
  maxContextTokens: true,
  projectInstructions: true,
  permissionMode: true,
  auto: true,
  keepProcesses: true,
  savedMode: true,
  permissions: true,
  allowedCommands: true,
  sandbox: true,
  env: true,
  hardline: true,
  approval: true,
  askUser: true,
  interactionPolicy: true,
  maxIterations: true,
  budget: true,
  pricing: true,
  extraTools: true,
  disableTools: true,
  enabledTools: true,
  extensions: true,
  web: true,
  mcpRegistry: true,
  mcpServers: true,
  extraMcpServers: true,
  pluginDirectories: true,
  enableBuiltinAgents: true,
  interactive: true,
  filesystem: true,
  shell: true,
  environment: true,
  storage: true,
  memoryStore: true,
  replay: true,
  replayRoot: true,
  traces: true,
  logger: true,
  logFile: true,
};

const LIMITS: readonly (keyof BudgetLimits)[] = ["timeMs", "tokens", "toolCalls", "costUsd"];
const PRICES: readonly (keyof Pricing)[] = ["input", "cachedInput", "cacheWrite", "output"];

/** Checks at run time what the types say: a host may be plain JavaScript, and a misspelt limit would be ignored. */
export function checkOptions(options: AgentaoOptions): void {
  const { permissionMode, interactionPolicy, permissions = {}, sandbox = {}, budget = {}, pricing = {} } = options;
  for (const name of ["trustProject", "isolated"]) {
    if (name in options) {
      throw invalidInput(`${name} is an option of buildFromEnvironment; the constructor reads no files`);
    }
  }
  requireKnownKeys("The options", options, Object.keys({ ...MODEL_SETTINGS, ...OTHER_OPTIONS }));
  requireOneOf("permissionMode", permissionMode, PERMISSION_MODES);
  if (typeof (options.auto ?? false) !== "boolean") throw invalidInput("auto must be true or false");
  checkKeepProcesses(options);
  requireOneOf("savedMode", options.savedMode, ["any", "narrower"]);
  requireOneOf("interactionPolicy", interactionPolicy, INTERACTION_POLICIES);
  requireAmounts("budget", budget, LIMITS);
  requireAmounts("pricing", pricing, PRICES);

  requireKnownKeys("permissions", permissions, ["allow", "deny"]);
  for (const [list, rules = []] of Object.entries(permissions)) {
    if (!Array.isArray(rules)) throw invalidInput(`permissions.${list} must be a list of rules`);
    for (const [index, { action = list, ...rule }] of rules.entries()) {
      const place = `permissions.${list}[${index}]`;
      requireOneOf(`${place}.action`, action, [list]);
      parseWithSchema(list === "allow" ? specAllowRuleSchema : specRuleSchema, rule, place);
    }
  }
  if (options.allowedCommands) parseWithSchema(z.array(z.string()), options.allowedCommands, "allowedCommands");
  if (options.env) {
    if (options.shell) throw invalidInput("env is for the built-in shell; a shell of your own sets its own variables");
    parseWithSchema(z.record(variableNameSchema(), variableValueSchema()), options.env, "env");
  }
  // An empty block is not validated, since building its schema would slow every start.
  if (!isJsonObject(sandbox) || Object.keys(sandbox).length > 0) parseWithSchema(sandboxSchema(), sandbox, "sandbox");
}

function checkKeepProcesses({ keepProcesses = false, permissionMode, shell }: AgentaoOptions): void {
  if (typeof keepProcesses !== "boolean") throw invalidInput("keepProcesses must be true or false");
  if (!keepProcesses) return;
  if (permissionMode !== "full-access") throw invalidInput('keepProcesses needs permissionMode: "full-access"');
  if (shell) throw invalidInput("keepProcesses is for the built-in shell; a shell of your own ends its own processes");
  if (Deno.build.os !== "linux") throw invalidInput("Processes can be kept only on Linux");
}

function requireKnownKeys(place: string, value: object, known: readonly string[]): void {
  if (!isJsonObject(value)) throw invalidInput(`${place} must be an object`);
  const unknown = Object.keys(value).find((key) => !known.includes(key));
  if (unknown !== undefined) throw invalidInput(`${place}: unknown key "${unknown}"${didYouMean(unknown, known)}`);
}

function requireOneOf(place: string, value: string | undefined, choices: readonly string[]): void {
  if (value === undefined || choices.includes(value)) return;
  throw invalidInput(`${place} must be ${choices.join(" or ")}, not "${value}"`);
}

function requireAmounts(place: string, amounts: object, known: readonly string[]): void {
  requireKnownKeys(place, amounts, known);
  for (const [key, amount = 0] of Object.entries(amounts)) {
    if (typeof amount !== "number" || !(amount >= 0)) throw invalidInput(`${place}.${key} must be a number, 0 or more`);
  }
}
