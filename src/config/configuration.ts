import { join } from "node:path";
import type { Environment } from "../base/json.ts";
import { Warnings } from "../base/warnings.ts";
import { invalidInput } from "../core/errors.ts";
import type { OperatorContext, Places } from "../core/places.ts";
import type { ModelSettings } from "../core/ports/model.ts";
import type { RuleSet, SandboxSettings } from "../core/ports/permissions.ts";
import { inspectCheckout } from "./checkout.ts";
import { filledFrom, userVariables, variable } from "./env_file.ts";
import { checkEndpoint, MANAGED_POLICY_PATH, type ManagedPolicy, readManagedPolicy } from "./managed.ts";
import { chooseProvider, variablesFor, type VariableSources } from "./model/provider_choice.ts";
import { hasEndpoint, providerPrefixes } from "./model/providers.ts";
import { modelSettingsFrom, pemFile, wholeVariable } from "./model/settings.ts";
import { findHomes, findPlaces, projectFolder } from "./places.ts";
import { readProjectRules, readUserRules } from "./rule_files.ts";
import { secretValues, withoutProviderKeys } from "./secrets.ts";
import { loadSettings, type Settings } from "./settings.ts";
import { otlpVariable } from "./telemetry.ts";

export type ConfigurationRequest = {
  workingDirectory: string;
  environment: Environment;
  trustProject?: boolean;
  isolated?: boolean;
  /** The provider that a spec or an option names, so that its key is withheld from children whatever it is called. */
  provider?: string;
  /** Hears each warning as it comes. They are all kept in `warnings` too. */
  warn?(message: string): void;
};

/** What the variables and the `.env` files give. */
export type Variables = {
  surroundings: OperatorContext;
  sources: VariableSources;
  /** Values to mask. */
  secrets: string[];
  warnings: Warnings;
};

/**
 * All that configures an agent beside its options.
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
  /** The managed policy's, the user's, and the project's deny rules. */
  ruleSets: RuleSet[];
  settings: Settings;
  managed?: ManagedPolicy;
  /** Values to mask. */
  secrets: string[];
  /** Absolute paths that commands must not read. */
  secretFiles: string[];
};

/** Reads all that configures an agent, and changes nothing. Only tests name another `managedPolicyPath`. */
export async function loadConfiguration(
  request: ConfigurationRequest,
  managedPolicyPath = MANAGED_POLICY_PATH,
): Promise<Configuration> {
  const managed = readManagedPolicy(managedPolicyPath);
  const variables = await loadVariables(request);
  const { surroundings } = variables;
  const ruleSets = readRuleSets(surroundings, managed);
  const contextTokens = contextTokensOf(variables.sources);
  const settings = await loadSettings(surroundings);
  return configurationFrom(variables, { managed, ruleSets, contextTokens, settings }, request.provider);
}

/** Puts together what has been read. `doctor` reads each file by itself, so that it can go on after a bad one. */
export function configurationFrom(
  variables: Variables,
  files: Pick<Configuration, "managed" | "ruleSets" | "contextTokens" | "settings">,
  provider?: string,
): Configuration {
  const { surroundings, sources, secrets, warnings } = variables;
  const everything = filledFrom(sources.operator, sources.project?.variables ?? {});
  return {
    ...surroundings,
    ...files,
    fromEnvironment: true,
    warnings,
    modelSettings: (overrides) => modelSettingsOf(variables, files.managed, overrides),
    providers: () => providerPrefixes(everything).filter((prefix) => hasEndpoint(everything, prefix)).sort(),
    secrets,
    secretFiles: secretFiles(surroundings, provider),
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
    ...findHomes(workingDirectory, environment),
    environment,
    childEnvironment: withoutProviderKeys(environment),
    isolated: true,
    trustsProject: () => Promise.resolve(false),
    warn: warnings.add,
    fromEnvironment: false,
    warnings,
    modelSettings: settingsFromOptions,
    providers: () => [],
    ruleSets: [],
    settings: { enableBuiltinAgents: false },
    secrets: secretValues(environment),
    secretFiles: [],
  };
}

export function settingsFromOptions({ model, baseUrl, ...rest }: Partial<ModelSettings> = {}): ModelSettings {
  if (model && baseUrl) return { model, baseUrl, ...rest };
  throw invalidInput(
    "Give model and baseUrl, or llmClient. To read them from the environment, use buildFromEnvironment",
  );
}

/** A spec's `sandbox` block over the user's. It adds to the paths that the user has hidden, and never replaces them. */
export function mergedSandboxSettings(configuration: Configuration, own: SandboxSettings = {}): SandboxSettings {
  const users = configuration.settings.sandbox;
  return {
    ...users,
    ...own,
    unreadable: [...users?.unreadable ?? [], ...own.unreadable ?? [], ...configuration.secretFiles],
  };
}

export async function loadVariables(request: ConfigurationRequest): Promise<Variables> {
  const { isolated = false, provider } = request;
  const warnings = new Warnings();
  if (request.warn) warnings.subscribe(request.warn);
  const warn = warnings.add;
  const places = findPlaces(request.workingDirectory, request.environment, warn);
  const users = isolated ? {} : await userVariables(places.agentaoHome, request.environment, warn);
  const environment = filledFrom(request.environment, users);
  // An isolated run takes no settings from the checkout, but its commands can still read the secrets there.
  const checkout = await inspectCheckout(places.workingDirectory, warn);
  const project = isolated ? undefined : checkout.envFile;
  // The project may select one of the operator's providers, whose key is then a provider key.
  const prefixes = [provider, project && variable(project.variables, "LLM_PROVIDER")];
  const allVariables = [environment, users];
  return {
    surroundings: {
      ...places,
      environment,
      childEnvironment: withoutProviderKeys(environment, prefixes),
      isolated,
      trustsProject: (what) => isolated ? Promise.resolve(false) : trusts(places, request.trustProject, what, warn),
      warn,
    },
    sources: { operator: environment, project, warn },
    secrets: [...new Set([...allVariables.flatMap((each) => secretValues(each, prefixes)), ...checkout.secrets])],
    warnings,
  };
}

export function modelSettingsOf(
  { sources, surroundings }: Variables,
  managed: ManagedPolicy | undefined,
  overrides: Partial<ModelSettings> = {},
): ModelSettings {
  const prefix = chooseProvider(sources, overrides);
  const settings = modelSettingsFrom(variablesFor(prefix, sources, overrides), prefix, overrides, surroundings);
  checkEndpoint(managed, settings.baseUrl);
  return settings;
}

export function contextTokensOf({ operator, project }: VariableSources): number | undefined {
  const name = "AGENTAO_CONTEXT_TOKENS";
  return wholeVariable(operator, name, 1) ?? wholeVariable(project?.variables ?? {}, name, 1);
}

async function trusts(places: Places, granted: boolean | undefined, what: string, warn: OperatorContext["warn"]) {
  if (granted) return true;
  const reason = await (await import("./trust.ts")).reasonToDistrust(places);
  if (reason) warn(`Skipped ${what}: ${reason}. Review it, then run "agentao trust" or pass --trust-project`);
  return reason === undefined;
}

function readRuleSets(surroundings: OperatorContext, managed: ManagedPolicy | undefined): RuleSet[] {
  const { agentaoHome, isolated, warn } = surroundings;
  const project = projectFolder(surroundings);
  const sets: RuleSet[] = [];
  if (managed) sets.push({ origin: "managed", source: managed.path, rules: managed.deny });
  if (agentaoHome) sets.push(readUserRules(join(agentaoHome, "permissions.json"), isolated, warn));
  if (project) sets.push(readProjectRules(join(project, "permissions.json"), warn));
  return sets.filter(({ rules }) => rules.length > 0);
}

/** The key file of every provider, not only the active one. Without a `_CLIENT_KEY`, the certificate's file holds it. */
function secretFiles(surroundings: OperatorContext, provider: string | undefined): string[] {
  const { environment } = surroundings;
  const named = providerPrefixes(environment, [provider]).map((prefix) =>
    variable(environment, `${prefix}_CLIENT_KEY`) ?? variable(environment, `${prefix}_CLIENT_CERT`)
  );
  return [...named, otlpVariable(environment, "CLIENT_KEY")?.value].flatMap((name) =>
    pemFile(name, surroundings) ?? []
  );
}
