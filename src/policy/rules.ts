import { isAbsolute } from "node:path";
import { isJsonObject, type Json, type JsonObject } from "../base/json.ts";
import type { Rule, RuleSet } from "../core/ports/permissions.ts";
import { fitsDomain } from "./domains.ts";
import { compileGlob, compilePattern, compileToolPattern, type Pattern } from "./patterns.ts";
import type { Search } from "./regex/matcher.ts";

type Action = "allow" | "ask" | "deny";

/**
 * One way to write a path or a command. `lead` is a prefix that does not identify it, such as the workspace's own path
 * or a wrapper like `nohup`. A match does not count if the pattern also matches that prefix alone.
 */
export type Spelling = { text: string; lead?: string };

/** A path or command with all its spellings. Allow rules see only the `resolved` ones; other rules see all. */
export type Subject = { kind: "path" | "command"; resolved: readonly Spelling[]; others: readonly Spelling[] };

/** A tool call as rules see it. */
export type RuleInput = {
  toolName: string;
  args: JsonObject;
  /** The arguments that are paths or commands, by name. */
  subjects: Readonly<Record<string, Subject>>;
  /** The URLs of the call's fetch effects. */
  urls?: readonly string[];
  /** The tool is read-only and the call has no other effect, so it can do no more than `web_fetch` can. */
  onlyFetches?: boolean;
  /** The paths of the call's write effects. */
  writes?: readonly Subject[];
  /** The tool of the call that this one is a part of. Rules that name either tool apply. */
  partOf?: string;
};

/** A deny rule for a path that names one of these tools holds for every tool that writes there. */
const WRITING_TOOLS = ["write_file", "replace", "apply_patch"];

/** A domain rule that names this tool applies to every tool with a fetch effect. */
export const FETCH_TOOL = "web_fetch";

const REASON_PREFIXES = {
  managed: "managed-policy",
  spec: "injected:run-spec",
  user: "user-rule",
  project: "project-rule",
  approval: "approval",
  preset: "mode-preset",
};

/** A rule with its origin. Its patterns are compiled on first use. */
export class ActiveRule {
  readonly action: Action;
  #toolPattern?: Search;
  readonly #patterns = new Map<string, Pattern>();
  readonly #globs = new Map<string, Search>();

  constructor(readonly rule: Rule, readonly origin: RuleSet["origin"] | "preset", readonly source: string) {
    const action = rule.action?.trim().toLowerCase();
    this.action = origin === "approval" ? "allow" : action === "allow" || action === "deny" ? action : "ask";
  }

  get reason(): string {
    return `${REASON_PREFIXES[this.origin]}:${this.rule.tool ?? "*"}`;
  }

  /** The names of the arguments that the rule tests. */
  get conditions(): string[] {
    return this.rule.domain ? [this.rule.domain.url_arg ?? "url"] : Object.keys(this.rule.args ?? {});
  }

  fitsTool(name: string): boolean {
    this.#toolPattern ??= compileToolPattern(this.rule.tool ?? "*");
    return this.#failClosed(this.#toolPattern(name));
  }

  matches(call: RuleInput): boolean {
    const { toolName, args, subjects, writes = [], partOf } = call;
    if (this.rule.domain) return this.#matchesDomain(this.rule.domain, call);
    if (writes.some((path) => this.#deniesWriting(path))) return true;
    if (!this.fitsTool(toolName) && !(partOf && this.fitsTool(partOf))) return false;
    return this.conditions.every((name) => {
      const pattern = this.pattern(name);
      if (Object.hasOwn(subjects, name) && subjects[name]) return this.#fitsSubject(pattern, subjects[name]);
      return this.#failClosed(this.#chooseSearch(pattern)(asText(Object.hasOwn(args, name) ? args[name] : undefined)));
    });
  }

  pattern(argument: string): Pattern {
    let pattern = this.#patterns.get(argument);
    if (!pattern) this.#patterns.set(argument, pattern = compilePattern(this.rule.args?.[argument] ?? ""));
    return pattern;
  }

  /** Whether it denies `write_file` outright. That forbids all writing, whereas a deny on `replace` takes one tool. */
  get deniesAllWriting(): boolean {
    return this.action === "deny" && this.conditions.length === 0 && this.fitsTool("write_file");
  }

  #deniesWriting(path: Subject): boolean {
    if (this.deniesAllWriting) return true;
    return this.action === "deny" && this.conditions.join() === "file_path" &&
      WRITING_TOOLS.some((name) => this.fitsTool(name)) && this.#fitsSubject(this.pattern("file_path"), path);
  }

  /** An allow rule must cover every URL of the call. Any other rule matches if it covers one. */
  #matchesDomain(domain: NonNullable<Rule["domain"]>, { toolName, args, urls = [], onlyFetches }: RuleInput): boolean {
    const allows = this.action === "allow";
    const covers = (url: Json | undefined) => fitsDomain(domain, url, allows);
    const coversFetches = urls.length > 0 && (allows ? urls.every(covers) : urls.some(covers));
    // Permission to read a site is not permission to post to it, so an allow rule carries over only to a plain fetch.
    if (!this.fitsTool(toolName)) return coversFetches && this.fitsTool(FETCH_TOOL) && (!allows || !!onlyFetches);

    const coversArgument = covers(args[domain.url_arg ?? "url"]);
    if (!allows) return coversArgument || coversFetches;
    return domain.url_arg === undefined && urls.length > 0 ? coversFetches : coversArgument;
  }

  #fitsSubject(pattern: Pattern, { kind, resolved, others }: Subject): boolean {
    const isPath = kind === "path";
    if (isPath && pattern.isExclusion) return resolved.every(({ text }) => this.#failClosed(pattern.search(text)));
    // An anchored or absolute pattern that fits the workspace's path does mean the whole workspace.
    const namesLead = (lead: string) => isPath && isAbsolute(lead) && /^\/|(?<!\[)\^|\\A/.test(pattern.source);
    const search = isPath ? pattern.search : this.#chooseSearch(pattern);
    const fits = ({ text, lead }: Spelling) =>
      this.#failClosed(search(text)) && (!lead || namesLead(lead) || search(lead) !== true);
    if (resolved.some(fits)) return true;
    if (this.action === "allow") return false;
    if (others.some(fits)) return true;
    if (!isPath || !pattern.source.includes("*")) return false;
    // People write `**/.env` and `*.pem` here, and a restriction that silently fits nothing is the worst outcome.
    let glob = this.#globs.get(pattern.source);
    if (!glob) this.#globs.set(pattern.source, glob = compileGlob(pattern.source.replace(/^(?!.*\/)/s, "**/")));
    return [...resolved, ...others].some(({ text }) => glob(text) !== false);
  }

  #chooseSearch({ search, asWildcards = search }: Pattern): Search {
    return this.action === "allow" ? search : asWildcards;
  }

  /** A search that was given up as too costly counts as a match, except in an allow rule. */
  #failClosed(answer: boolean | undefined): boolean {
    return answer ?? this.action !== "allow";
  }
}

/** The rules of all sets, each list in the order in which it is tried. `grants` has the allow and ask rules. */
export type RuleBook = { denies: ActiveRule[]; grants: ActiveRule[]; approvals: ActiveRule[] };

export function buildRuleBook(sets: readonly RuleSet[]): RuleBook {
  const from = (...origins: RuleSet["origin"][]) =>
    origins.flatMap((wanted) => sets.filter(({ origin }) => origin === wanted))
      .flatMap(({ rules, origin, source }) => rules.map((rule) => new ActiveRule(rule, origin, source)));
  return {
    denies: from("managed", "spec", "user", "project").filter(({ action }) => action === "deny"),
    grants: from("user", "spec").filter(({ action }) => action !== "deny"),
    approvals: from("approval"),
  };
}

/** An argument as patterns see it. Rule files spell values as Python does: `True`, `None`, `['a']`. */
export function asText(value: Json | undefined): string {
  return typeof value === "string" ? value : value === undefined ? "" : asPython(value);
}

function asPython(value: Json | undefined): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return String(value);
  if (typeof value === "string") {
    const quote = value.includes("'") && !value.includes('"') ? '"' : "'";
    return quote + JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"').replaceAll(quote, `\\${quote}`) + quote;
  }
  if (Array.isArray(value)) return `[${value.map(asPython).join(", ")}]`;
  // A number that is kept as it was written.
  if (!isJsonObject(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, member]) => `${asPython(key)}: ${asPython(member)}`).join(", ")}}`;
}
