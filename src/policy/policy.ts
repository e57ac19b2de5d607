import type { JsonObject } from "../base/json.ts";
import type { FileSystem } from "../core/ports/capabilities.ts";
import type { PermissionMode, Policy, Rule, RuleSet, Verdict } from "../core/ports/permissions.ts";
import type { Effect, Tool } from "../core/tool.ts";
import { parseHost } from "./domains.ts";
import { type PathOptions, PathPolicy, type ResolvedPath } from "./paths.ts";
import { exactPattern } from "./patterns.ts";
import { presetRule, presetRules, SHELL_TOOL } from "./presets.ts";
import { warningsAbout } from "./rule_warnings.ts";
import { type ActiveRule, asText, buildRuleBook, type RuleInput, type Subject } from "./rules.ts";
import type { ListDir } from "./shell/reads.ts";
import { byRule, needsApproval, protectedPath, READ_ONLY, refusal, type Ruling } from "./verdicts.ts";

/** What decides which commands may run. */
type CommandRights = {
  mode: PermissionMode;
  ruleSets: readonly RuleSet[];
  /** Every command that no deny rule and no floor stops is allowed. The caller sees to it that they are confined. */
  auto?: boolean;
  /** Command lines of the operator's own, which need no rule. */
  allowedCommands?: readonly string[];
};

type PolicyOptions = PathOptions & CommandRights & {
  /** Somebody can approve calls. */
  attended?: boolean;
  /** Shows what a glob or a recursive search would read. Without it, those are not inspection commands. */
  listDir?: ListDir;
  /** Tells files from folders, for effects that do not say which they mean. */
  stat?: FileSystem["stat"];
  /** Only an embedding host can turn off the hardline checks, which deny catastrophic commands in every mode. */
  hardline?: boolean;
  /** The variables that the operator sets for every command. */
  variableNames?: readonly string[];
};

type FileEffect = Extract<Effect, { path: string }> & ResolvedPath & { mayBeFolder: boolean };

const BY_STRICTNESS: readonly Verdict["action"][] = ["deny", "refuse", "ask", "allow"];

/** Whether a tool is a shell. A host's replacement for the built-in one need not say so, since the presets name it. */
export function runsCommands({ kind, name }: Tool): boolean {
  return kind === "execute" || name === SHELL_TOOL;
}

/** Whether any command can run under these rules, and whether they open more than the inspection list. */
export function commandsAllowedBy({ mode, ruleSets, auto, allowedCommands }: CommandRights): Policy["commands"] {
  const { denies, grants } = buildRuleBook(ruleSets);
  if (findUnconditional(denies, SHELL_TOOL)) return "none";
  if (auto || allowedCommands?.length) return "allowed";
  const hasAllowRule = grants.some((rule) => rule.action === "allow" && rule.fitsTool(SHELL_TOOL));
  if (mode === "read-only" && !hasAllowRule) return "none";
  return mode === "full-access" || (mode !== "plan" && hasAllowRule) ? "allowed" : "inspection";
}

export function createPolicy(options: PolicyOptions): Policy {
  const { mode, ruleSets, listDir, stat, hardline = true } = options;
  const { auto = false, attended = false, allowedCommands = [], variableNames = [] } = options;
  const needsNoShellRule = (tool: Tool) => (auto || allowedCommands.length > 0) && runsCommands(tool);
  const book = buildRuleBook(ruleSets);
  const preset = presetRules(mode, { auto, attended });
  const paths = new PathPolicy(options, book.denies);
  const allows = book.grants.filter(({ action }) => action === "allow");

  /** Read-only mode blocks every tool that can change something. Only commands and MCP tools can be opened. */
  const isBlockedByMode = (tool: Tool) =>
    mode === "read-only" && !tool.readOnly && !needsNoShellRule(tool) &&
    !((runsCommands(tool) || tool.source === "mcp") && anyNames(allows, tool.name));

  /** A call that has parts gets the strictest of their verdicts. */
  async function decide(tool: Tool, args: JsonObject): Promise<Verdict> {
    const parts = tool.parts?.(args) ?? [];
    if (parts.length === 0) return await decideOne(tool, args);
    const verdicts = await Promise.all(parts.map((part) => decideOne(part.tool, { ...args, ...part.args }, tool.name)));
    const [strictest] = verdicts.toSorted((a, b) => BY_STRICTNESS.indexOf(a.action) - BY_STRICTNESS.indexOf(b.action));
    return { ...strictest!, harmless: verdicts.every(({ harmless }) => harmless) };
  }

  async function decideOne(tool: Tool, args: JsonObject, partOf?: string): Promise<Verdict> {
    const effects = tool.effects?.(args) ?? [];
    const files = await Promise.all(effects.filter((effect) => "path" in effect).map(locateEffect));
    const urls = effects.filter((effect) => effect.kind === "fetch").map(({ url }) => url);
    const commands = effects.filter((effect) => effect.kind === "command");
    const harmless = tool.readOnly === true;
    const subjects = Object.fromEntries(files.map((file) => [file.argument, paths.subject(file, file.mayBeFolder)]));
    const writes = files.filter(({ kind }) => kind === "write").map((file) => paths.subject(file, file.mayBeFolder));
    const onlyFetches = harmless && urls.length === effects.length;
    const call = { toolName: tool.name, partOf, args, subjects, writes, urls, onlyFetches };
    if (isBlockedByMode(tool)) {
      const managed = book.denies.find((rule) => rule.origin === "managed" && rule.matches(call));
      return { ...managed ? byRule(managed) : READ_ONLY, harmless };
    }
    if (commands.length === 0) return { ...await decideCall(tool, call, files), harmless };

    const verdicts = await Promise.all(commands.map(({ command, cwd }) => decideCommand(call, command, cwd)));
    const denied = verdicts.find(({ action }) => action === "deny");
    if (denied) return denied;
    const hostList = firstMatch(preset.filter(({ rule }) => rule.domain), call);
    const rule = findReadDeny(files) ?? decisiveRule(call, hostList);
    const objection = rule?.action === "deny" ? byRule(rule) : await refuseProtectedPaths(files);
    if (objection) return { ...objection, harmless };
    return verdicts.reduce((a, b) => a.action === "allow" ? { ...b, harmless: a.harmless && b.harmless } : a);
  }

  async function locateEffect(effect: Extract<Effect, { path: string }>): Promise<FileEffect> {
    const located = await paths.locate(effect.path);
    const isFile = async () => (await stat?.(located.real).catch(() => undefined))?.kind === "file";
    return { ...effect, ...located, mayBeFolder: effect.folder ?? !await isFile() };
  }

  async function decideCommand(call: RuleInput, command: string, cwd: string): Promise<Verdict> {
    const [{ judgeCommand }, folder] = await Promise.all([import("./shell/judge.ts"), paths.locate(cwd)]);
    // Rules call a command's folder `working_directory`, whatever the tool's own argument is called.
    const subjects: Record<string, Subject> = { working_directory: paths.subject(folder, true), ...call.subjects };
    const context = { mode, auto, attended, allowedCommands, book, paths, listDir, hardline, variableNames };
    const verdict = await judgeCommand(context, { ...call, subjects }, command, folder.real);
    if (verdict.action === "deny" || await paths.isWritablePlace(folder.real)) return verdict;
    const explanation = `the working directory "${cwd}" is outside the workspace (${options.places.workingDirectory})`;
    return { ...refusal("protected-path", explanation), harmless: false };
  }

  /** Decides a call that runs no command. */
  async function decideCall(tool: Tool, call: RuleInput, files: FileEffect[]): Promise<Ruling> {
    const deny = firstMatch(book.denies, call) ?? findReadDeny(files);
    if (deny) return byRule(deny);

    const writes = files.some(({ kind }) => kind === "write");
    if (mode === "read-only" && (writes || !(tool.readOnly || firstMatch(allows, call)))) return READ_ONLY;
    const byMode = firstMatch(preset, call) ??
      (mode === "plan" && writes ? presetRule(mode, { tool: tool.name, action: "deny" }) : undefined);
    const decisive = decisiveRule(call, byMode);
    if (decisive?.action === "deny") return byRule(decisive);
    const refused = await refuseProtectedPaths(files);
    if (refused) return refused;
    if (decisive?.action === "allow") return byRule(decisive);

    const toolsReason = tool.needsApproval?.(call.args);
    if (!decisive && !tool.requiresConfirmation && !toolsReason) {
      return { action: "allow", reason: "default", explanation: `${tool.name} needs no approval` };
    }
    const approval = firstMatch(book.approvals, call);
    if (approval) return byRule(approval);
    const suggestedRule = suggestRule(tool, call, files);
    if (decisive) return { ...byRule(decisive), suggestedRule };
    return needsApproval(toolsReason ?? "no rule allows this call", suggestedRule);
  }

  /** Allow and ask rules come before the mode's preset, except that nothing opens what plan mode denies. */
  function decisiveRule(call: RuleInput, byMode: ActiveRule | undefined): ActiveRule | undefined {
    return mode === "plan" && byMode?.action === "deny" ? byMode : firstMatch(book.grants, call) ?? byMode;
  }

  /** Only a tool that declares a folder promises to ask `mayRead`, so any other must also pass the rules for a file. */
  function findReadDeny(files: FileEffect[]): ActiveRule | undefined {
    return files.filter(({ kind }) => kind === "read").map((file) =>
      (file.folder ? undefined : paths.readDeny(file)) ?? (file.mayBeFolder ? paths.folderDeny(file) : undefined)
    ).find(Boolean);
  }

  async function refuseProtectedPaths(files: FileEffect[]): Promise<Ruling | undefined> {
    for (const file of files) {
      await paths.resolveStores();
      const why = file.kind === "write" ? await paths.writeRefusal(file) : paths.readRefusal(file, file.folder);
      if (why) return protectedPath(why);
    }
    return undefined;
  }

  /** The narrowest allow rule that covers the call. */
  function suggestRule({ name, ruleArguments = [] }: Tool, { args, urls = [] }: RuleInput, files: FileEffect[]): Rule {
    const tool = /^\w+$/.test(name) ? name : exactPattern(name);
    const pinned = [
      ...ruleArguments.map((argument) => [argument, exactPattern(asText(args[argument]))]),
      ...files.map(({ argument, real }) => [argument, exactPattern(paths.canonical(real))]),
    ];
    if (pinned.length > 0) return { tool, args: Object.fromEntries(pinned) };
    const hosts = urls.map(parseHost);
    const hasHosts = hosts.length > 0 && hosts.every((host) => host !== undefined);
    return hasHosts ? { tool, domain: { allowlist: [...new Set(hosts)] } } : { tool };
  }

  function offers(tool: Tool, canAsk: boolean): boolean {
    const { name } = tool;
    if (findUnconditional(book.denies, name) || isBlockedByMode(tool)) return false;
    if (tool.kind === "edit" && tool.effects && book.denies.some((rule) => rule.deniesAllWriting)) return false;
    if (tool.parts && tool.needs) return tool.needs.every((needed) => offers(needed, canAsk));
    // A memory helps no step of an unattended task, and its schema is paid for with every request.
    if (auto && !attended && name === "save_memory" && !anyNames(allows, name)) return false;
    // Plan mode denies the shell outright, but only after its inspection list.
    if (mode === "plan" && !runsCommands(tool) && findUnconditional(preset, name)?.action === "deny") return false;
    if (canAsk || needsNoShellRule(tool) || anyNames(book.approvals, name)) return true;
    const decisive = book.grants.find((rule) =>
      rule.fitsTool(name) && (rule.action === "allow" || rule.conditions.length === 0)
    );
    if (decisive) return decisive.action === "allow";
    return !tool.requiresConfirmation || anyNames(preset.filter(({ action }) => action === "allow"), name);
  }

  return {
    decide,
    offers,
    mayRead: (real) => paths.mayRead(real),
    get commands() {
      return commandsAllowedBy(options);
    },
    commandPatterns() {
      const patterns = (rules: readonly ActiveRule[]) =>
        rules.filter((rule) => rule.fitsTool(SHELL_TOOL) && !rule.rule.domain)
          .flatMap(({ rule, conditions }) => conditions.length === 0 ? ".*" : rule.args?.command ?? []);
      return { allowed: mode === "plan" ? [] : patterns(allows), denied: patterns(book.denies) };
    },
    describe() {
      const ordered = mode === "plan" ? [preset, book.grants] : [book.grants, preset];
      return {
        mode,
        rules: [book.denies, ...ordered, book.approvals].flat().map(({ rule }) => rule),
        loadedSources: [`preset:${mode}`, ...new Set(ruleSets.map(({ source }) => source))],
      };
    },
    unmatchedRules: (...known) => [...book.denies, ...book.grants].flatMap((rule) => warningsAbout(rule, ...known)),
  };
}

function firstMatch(rules: readonly ActiveRule[], call: RuleInput): ActiveRule | undefined {
  return rules.find((rule) => rule.matches(call));
}

function anyNames(rules: readonly ActiveRule[], toolName: string): boolean {
  return rules.some((rule) => rule.fitsTool(toolName));
}

/** The first rule that applies to every call of the tool. */
function findUnconditional(rules: readonly ActiveRule[], toolName: string): ActiveRule | undefined {
  return rules.find((rule) => rule.conditions.length === 0 && rule.fitsTool(toolName));
}
