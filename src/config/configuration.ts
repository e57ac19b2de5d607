import { join } from "node:path";
import type { Environment } from "../base/json.ts";
import { absolutePath, isWithin } from "../base/paths.ts";
import { Warnings } from "../base/warnings.ts";
import { invalidInput } from "../core/errors.ts";
import type { OperatorContext, Places } from "../core/places.ts";
import type { ModelSettings } from "../core/ports/model.ts";
import type { RuleSet, SandboxSettings } from "../core/ports/permissions.ts";
import { resolveLinksOrKeep } from "../os/real_paths.ts";
import { inspectCheckout } from "./checkout.ts";
import { findNamedCredentialFiles, findUserSecrets } from "./credential_files.ts";
import { readUserEnvFile, variable, withFallbacks } from "./env_file.ts";
import { checkEndpoint, MANAGED_POLICY_PATH, type ManagedPolicy, readManagedPolicy } from "./managed.ts";
import { chooseProvider, mergeProviderVariables, type VariableSources } from "./model/provider_choice.ts";
import { hasEndpoint, listProviderPrefixes } from "./model/providers.ts";
import { warnOfPythonSettings } from "./model/python_settings.ts";
import { readIntegerVariable, readModelSettings, resolvePemPath } from "./model/settings.ts";
import { findPlaces, findProjectFolder, resolvePlaces } from "./places.ts";
import { readProjectRules, readUserRules } from "./rule_files.ts";
import { findSecrets, withoutProviderKeys } from "./secrets.ts";
import { loadSettings, type Settings } from "./settings.ts";
import { otlpVariable } from "./telemetry.ts";

export type ConfigurationRequest = {
  workingDirectory: string;
  environment: Environment;
  trustProject?: boolean;
  isolated?: boolean;
  /** The provider that a spec or an option names. Its key is withheld from child processes. */
  provider?: string;
  /** Called with each warning as it arises. They are all kept in `warnings` too. */
  warn?(message: string): void;
};

/** The first stage of loading: what the environment and the `.env` files give, before any JSON file is read. */
export type LoadedVariables = {
  context: OperatorContext;
  sources: VariableSources;
  /** Values to mask. */
  secrets: string[];
  warnings: Warnings;
};

/**
 * Everything that configures an agent, apart from its options.
 *
 * @internal
 */
export type Configuration = OperatorContext & {
  /** Whether the operator's variables and files apply: traces, web search back ends and the user's memory. */
  fromEnvironment: boolean;
  warnings: Warnings;
  /** Throws if the settings are incomplete, or if the managed policy does not allow the endpoint. */
  modelSettings(overrides?: Partial<ModelSettings>): ModelSettings;
  /** The prefixes of the providers that have a key or a URL. */
  providers(): string[];
  contextTokens?: number;
  /** The managed policy's deny rules, the user's rules and the project's deny rules, in that order. */
  ruleSets: RuleSet[];
  settings: Settings;
  managed?: ManagedPolicy;
  /** Values to mask. */
  secrets: string[];
  /** Absolute paths that commands must not read. */
  secretFiles: string[];
};

/** Reads the variables and the configuration files, and writes nothing. Only tests pass `managedPolicyPath`. */
export async function loadConfiguration(
  request: ConfigurationRequest,
  managedPolicyPath = MANAGED_POLICY_PATH,
): Promise<Configuration> {
  const managed = readManagedPolicy(managedPolicyPath);
  const variables = await loadVariables(request);
  const ruleSets = readRuleSets(variables.context, managed);
  const contextTokens = readContextTokens(variables.sources);
  const settings = await loadSettings(variables.context);
  return buildConfiguration(variables, { managed, ruleSets, contextTokens, settings }, request.provider);
}

/** Puts together what has been read. `doctor` reads each file by itself, so that it can go on after a bad one. */
export function buildConfiguration(
  variables: LoadedVariables,
  files: Pick<Configuration, "managed" | "ruleSets" | "contextTokens" | "settings">,
  provider?: string,
): Configuration {
  const { context, sources, secrets, warnings } = variables;
  const allVariables = withFallbacks(sources.operator, sources.project?.variables ?? {});
  return {
    ...context,
    ...files,
    fromEnvironment: true,
    warnings,
    modelSettings: (overrides) => resolveModelSettings(variables, files.managed, overrides),
    providers: () => listProviderPrefixes(allVariables).filter((prefix) => hasEndpoint(allVariables, prefix)).sort(),
    secrets,
    secretFiles: findClientKeyFiles(context, provider),
  };
}

/**
 * The configuration of the plain constructor, for which no file is read. The variables only say where the home is,
 * what commands inherit, and which secrets to keep from them.
 */
export function configurationWithoutFiles(
  workingDirectory: string,
  environment: Environment,
  warnings: Warnings,
): Configuration {
  return {
    ...resolvePlaces(workingDirectory, environment),
    environment,
    childEnvironment: withoutProviderKeys(environment),
    isolated: true,
    trustsProject: () => Promise.resolve(false),
    warn: warnings.add,
    fromEnvironment: false,
    warnings,
    modelSettings: requireModelSettings,
    providers: () => [],
    ruleSets: [],
    settings: { enableBuiltinAgents: false },
    secrets: findSecrets(environment),
    secretFiles: [],
  };
}

export function requireModelSettings({ model, baseUrl, ...rest }: Partial<ModelSettings> = {}): ModelSettings {
  if (model && baseUrl) return { model, baseUrl, ...rest };
  throw invalidInput(
    "Give model and baseUrl, or llmClient. To read them from the environment, use buildFromEnvironment",
  );
}

/** Applies a spec's `sandbox` block over the user's. Its `unreadable` paths are added, and replace none. */
export function mergeSandboxSettings(configuration: Configuration, spec: SandboxSettings = {}): SandboxSettings {
  const user = configuration.settings.sandbox;
  const merged = { ...user, ...spec };
  const secretFiles = [...configuration.secretFiles, ...listNamedFilesToHide(configuration, merged)];
  return { ...merged, unreadable: [...user?.unreadable ?? [], ...spec.unreadable ?? [], ...secretFiles] };
}

/** Not every machine can hide a file in a writable folder, so such a file is only masked. */
function listNamedFilesToHide(context: OperatorContext, { env, readable = [], writable = [] }: SandboxSettings) {
  const open = [context.workingDirectory, ...readable, ...writable]
    .map((path) => resolveLinksOrKeep(absolutePath(path, context)));
  return findNamedCredentialFiles(context.environment)
    .filter(({ variable, path }) =>
      !env?.includes(variable) && !open.some((it) => isWithin(resolveLinksOrKeep(path), it))
    )
    .map(({ path }) => path);
}

export async function loadVariables(request: ConfigurationRequest): Promise<LoadedVariables> {
  const { isolated = false, provider } = request;
  const warnings = new Warnings();
  if (request.warn) warnings.subscribe(request.warn);
  const warn = warnings.add;
  const places = findPlaces(request.workingDirectory, request.environment, warn);
  const fromUserFile = isolated ? {} : await readUserEnvFile(places.agentaoHome, request.environment, warn);
  const environment = withFallbacks(request.environment, fromUserFile);
  // An isolated run takes no settings from the checkout, but its commands can still read the secrets there.
  const checkout = await inspectCheckout(places.workingDirectory, warn);
  const project = isolated ? undefined : checkout.envFile;
  // The project may select one of the operator's providers, whose key is then a provider key.
  const prefixes = [provider, project && variable(project.variables, "LLM_PROVIDER")];
  const operatorSecrets = [environment, fromUserFile].flatMap((variables) => findSecrets(variables, prefixes));
  return {
    context: {
      ...places,
      environment,
      childEnvironment: withoutProviderKeys(environment, prefixes),
      isolated,
      trustsProject: async (what) => !isolated && (request.trustProject || await checkTrust(places, what, warn)),
      warn,
    },
    sources: { operator: environment, project, warn },
    secrets: [...new Set([...operatorSecrets, ...findUserSecrets(places.home, environment), ...checkout.secrets])],
    warnings,
  };
}

export function resolveModelSettings(
  { sources, context }: LoadedVariables,
  managed: ManagedPolicy | undefined,
  overrides: Partial<ModelSettings> = {},
): ModelSettings {
  const prefix = chooseProvider(sources, overrides);
  const variables = mergeProviderVariables(prefix, sources, overrides);
  warnOfPythonSettings({ ...sources.project?.variables, ...sources.operator }, prefix, context);
  const settings = readModelSettings(variables, prefix, overrides, context);
  checkEndpoint(managed, settings.baseUrl);
  return settings;
}

export function readContextTokens({ operator, project }: VariableSources): number | undefined {
  const name = "AGENTAO_CONTEXT_TOKENS";
  return readIntegerVariable(operator, name, 1) ?? readIntegerVariable(project?.variables ?? {}, name, 1);
}

/** Whether the user has trusted the project as it is now. If not, a warning says that `what` was skipped. */
async function checkTrust(places: Places, what: string, warn: OperatorContext["warn"]): Promise<boolean> {
  const reason = await (await import("./trust.ts")).reasonToDistrust(places);
  if (reason) warn(`Skipped ${what}: ${reason}. Review it, then run "agentao trust" or pass --trust-project`);
  return reason === undefined;
}

function readRuleSets(context: OperatorContext, managed: ManagedPolicy | undefined): RuleSet[] {
  const { agentaoHome, isolated, warn } = context;
  const project = findProjectFolder(context);
  const sets: RuleSet[] = [];
  if (managed) sets.push({ origin: "managed", source: managed.path, rules: managed.deny });
  if (agentaoHome) sets.push(readUserRules(join(agentaoHome, "permissions.json"), isolated, warn));
  if (project) sets.push(readProjectRules(join(project, "permissions.json"), warn));
  return sets.filter(({ rules }) => rules.length > 0);
}

/** The TLS key files of all providers and of the trace exporter. A certificate's file may hold its key. */
function findClientKeyFiles(context: OperatorContext, provider: string | undefined): string[] {
  const { environment } = context;
  const named = listProviderPrefixes(environment, [provider]).map((prefix) =>
    variable(environment, `${prefix}_CLIENT_KEY`) ?? variable(environment, `${prefix}_CLIENT_CERT`)
  );
  return [...named, otlpVariable(environment, "CLIENT_KEY")?.value].flatMap((name) =>
    resolvePemPath(name, context) ?? []
  );
}
