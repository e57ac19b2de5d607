import type { JsonObject } from "../base/json.ts";
import type { PermissionMode, Policy, Rule, RuleSet, Verdict } from "../core/ports/permissions.ts";
import type { Effect, Tool } from "../core/tool.ts";
import { hostIn } from "./domains.ts";
import { type Located, type PathOptions, PathPolicy } from "./paths.ts";
import { exactPattern } from "./patterns.ts";
import { presetOf, presetRule, SHELL_TOOL } from "./presets.ts";
import { warningsAbout } from "./rule_warnings.ts";
import { type ActiveRule, asText, type Call, ruleBookOf, type Subject } from "./rules.ts";
import type { ListDir } from "./shell/reads.ts";
import { byRule, needsApproval, READ_ONLY, refusal, type Ruling } from "./verdicts.ts";

export type PolicyOptions = PathOptions & {
  ruleSets: readonly RuleSet[];
  /** Shows what a glob or a recursive search would read. Without it, those are not inspection commands. */
  listDir?: ListDir;
  /** Only an embedding host can turn the floor off. */
  hardline?: boolean;
};

type FileEffect = Extract<Effect, { path: string }> & Located;

/** Whether any command can run under these rules, and whether they open more than the inspection list. */
export function commandsAllowedBy(mode: PermissionMode, ruleSets: readonly RuleSet[]): Policy["commands"] {
  const { denies, grants } = ruleBookOf(ruleSets);
  if (denies.some((rule) => rule.conditions.length === 0 && rule.fitsTool(SHELL_TOOL))) return "none";
  const hasAllowRule = grants.some((rule) => rule.action === "allow" && rule.fitsTool(SHELL_TOOL));
  if (mode === "read-only" && !hasAllowRule) return "none";
  return mode === "full-access" || (mode !== "plan" && hasAllowRule) ? "allowed" : "inspection";
}

export function createPolicy(options: PolicyOptions): Policy {
  const { mode, ruleSets, listDir, hardline = true } = options;
  const book = ruleBookOf(ruleSets);
  const preset = presetOf(mode);
  const paths = new PathPolicy(options, book.denies);
  const allows = book.grants.filter(({ action }) => action === "allow");

  const anyFits = (rules: readonly ActiveRule[], name: string) => rules.some((rule) => rule.fitsTool(name));
  const always = (rules: readonly ActiveRule[], name: string) =>
    rules.find((rule) => rule.conditions.length === 0 && rule.fitsTool(name));

  /** In read-only mode an allow rule can open commands and MCP tools, and nothing else. */
  const isGated = ({ name, readOnly }: Pick<Tool, "name" | "readOnly">) =>
    mode === "read-only" && !readOnly && !((name === SHELL_TOOL || name.startsWith("mcp_")) && anyFits(allows, name));

  async function decide(tool: Tool, args: JsonObject): Promise<Verdict> {
    const effects = tool.effects?.(args) ?? [];
    const files = await Promise.all(
      effects.filter((effect) => "path" in effect).map(async (effect) => ({
        ...effect,
        ...await paths.locate(effect.path),
      })),
    );
    const subjects = Object.fromEntries(files.map((file) => [file.argument, paths.subject(file, isFolder(file))]));
    const call = { toolName: tool.name, args, subjects };
    const commands = effects.filter((effect) => effect.kind === "command");
    const harmless = tool.readOnly === true;
    if (isGated(tool)) {
      const managed = book.denies.find((rule) => rule.origin === "managed" && rule.matches(call));
      return { ...managed ? byRule(managed) : READ_ONLY, harmless };
    }
    if (commands.length === 0) return { ...await ruleCall(tool, call, files), harmless };

    const verdicts = await Promise.all(commands.map(({ command, cwd }) => decideCommand(call, command, cwd)));
    const refused = await refusalOf(files);
    const worst = verdicts.find(({ action }) => action === "deny") ?? (refused && { ...refused, harmless });
    return worst ?? verdicts.reduce((a, b) => a.action === "allow" ? { ...b, harmless: a.harmless && b.harmless } : a);
  }

  async function decideCommand(call: Call, command: string, cwd: string): Promise<Verdict> {
    const [{ judgeCommand }, folder] = await Promise.all([import("./shell/judge.ts"), paths.locate(cwd)]);
    const subjects: Record<string, Subject> = { working_directory: paths.subject(folder, true), ...call.subjects };
    const verdict = await judgeCommand(
      { mode, book, paths, listDir, hardline },
      { ...call, subjects },
      command,
      folder.real,
    );
    if (verdict.action === "deny" || await paths.isWritablePlace(folder.real)) return verdict;
    const explanation = `the working directory "${cwd}" is outside the workspace (${options.places.workingDirectory})`;
    return { ...refusal("protected-path", explanation), harmless: false };
  }

  async function ruleCall(tool: Tool, call: Call, files: FileEffect[]): Promise<Ruling> {
    const first = (rules: readonly ActiveRule[]) => rules.find((rule) => rule.matches(call));
    const deny = first(book.denies) ??
      files.filter(({ kind }) => kind === "read").map((file) =>
        isFolder(file) ? paths.folderDeny(file) : paths.readDeny(file)
      ).find(Boolean);
    if (deny) return byRule(deny);

    const writes = files.some(({ kind }) => kind === "write");
    if (mode === "read-only" && (writes || !(tool.readOnly || first(allows)))) return READ_ONLY;
    const byMode = first(preset) ??
      (mode === "plan" && writes ? presetRule(mode, { tool: tool.name, action: "deny" }) : undefined);
    const decisive = mode === "plan" && byMode?.action === "deny" ? byMode : first(book.grants) ?? byMode;
    if (decisive?.action === "deny") return byRule(decisive);
    const refused = await refusalOf(files);
    if (refused) return refused;

    // What is saved for the user reaches the prompts of every later project.
    const reachesOtherProjects = tool.name === "save_memory" && call.args.scope === "user";
    if (decisive?.action === "allow") return byRule(decisive);
    if (!decisive && !tool.requiresConfirmation && !reachesOtherProjects) {
      return { action: "allow", reason: "default", explanation: `${tool.name} needs no approval` };
    }
    const approval = first(book.approvals);
    if (approval) return byRule(approval);
    const suggestedRule = suggest(tool, call, files);
    const why = reachesOtherProjects ? "every project would see this memory" : "no rule allows this call";
    return decisive ? { ...byRule(decisive), suggestedRule } : needsApproval(why, suggestedRule);
  }

  async function refusalOf(files: FileEffect[]): Promise<Ruling | undefined> {
    for (const file of files) {
      await paths.resolveStores();
      const explanation = file.kind === "write"
        ? await paths.writeRefusal(file)
        : paths.readRefusal(file, isFolder(file));
      if (explanation) return refusal("protected-path", explanation);
    }
    return undefined;
  }

  function suggest({ name }: Tool, { args }: Call, files: FileEffect[]): Rule {
    const tool = /^\w+$/.test(name) ? name : exactPattern(name);
    const host = name === "web_fetch" ? hostIn(args.url) : undefined;
    if (host) return { tool, domain: { allowlist: [host] } };
    if (name === "save_memory") return { tool, args: { scope: exactPattern(asText(args.scope)) } };
    if (files.length === 0) return { tool };
    return {
      tool,
      args: Object.fromEntries(files.map(({ argument, real }) => [argument, exactPattern(paths.canonical(real))])),
    };
  }

  function offers(tool: Pick<Tool, "name" | "readOnly" | "requiresConfirmation">, canAsk: boolean): boolean {
    const { name } = tool;
    if (always(book.denies, name) || isGated(tool)) return false;
    if (mode === "plan" && name !== SHELL_TOOL && always(preset, name)?.action === "deny") return false;
    if (canAsk || anyFits(book.approvals, name)) return true;
    const settles = book.grants.find((rule) =>
      rule.fitsTool(name) && (rule.action === "allow" || rule.conditions.length === 0)
    );
    if (settles) return settles.action === "allow";
    return !tool.requiresConfirmation || anyFits(preset.filter(({ action }) => action === "allow"), name);
  }

  return {
    decide,
    offers,
    mayRead: (real) => paths.mayRead(real),
    get commands() {
      return commandsAllowedBy(mode, ruleSets);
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

/** Tools that list and search name a folder, and ask `mayRead` about each file in it. */
function isFolder({ argument }: FileEffect): boolean {
  return argument.startsWith("directory");
}
