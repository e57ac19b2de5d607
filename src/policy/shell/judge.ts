import { oneLine } from "../../base/text.ts";
import type { PermissionMode, Rule, Verdict } from "../../core/ports/permissions.ts";
import type { PathPolicy } from "../paths.ts";
import { exactPattern, spelledOut } from "../patterns.ts";
import { AUTO, DANGER_LIST, INSPECTION_LIST, NO_OTHER_COMMANDS, presetRule } from "../presets.ts";
import type { ActiveRule, RuleBook, RuleInput, Spelling, Subject } from "../rules.ts";
import { byRule, needsApproval, protectedPath, READ_ONLY, refusal, type Ruling } from "../verdicts.ts";
import { type CommandLine, isComplete, parseCommandLine, type SimpleCommand } from "./command_line.ts";
import { checkFloor, isDangerous } from "./floor.ts";
import { hasInspectionForm, inspect, isInspection, seemsOnlyToRead } from "./inspection.ts";
import { type Finding, type ListDir, ReadCheck } from "./reads.ts";
import { reusablePattern } from "./suggestion.ts";
import { programName, type Word } from "./words.ts";
import { findScript } from "./wrappers.ts";

type JudgeContext = {
  mode: PermissionMode;
  auto: boolean;
  attended: boolean;
  allowedCommands: readonly string[];
  book: RuleBook;
  paths: PathPolicy;
  listDir?: ListDir;
  hardline: boolean;
  variableNames: readonly string[];
};

/**
 * One command of the line, with the call as rules see it for that command. A part without a command stands for
 * whatever the listed commands do not account for. Its text is empty, so only a catch-all rule fits it.
 */
type Part = { command?: SimpleCommand; call: RuleInput };

/** What a step gives: a ruling, or nothing to pass on to the next step. */
type Step = Ruling | undefined;

/** The gravest first. A question about unchecked reads need not end the run, so it is milder than any other. */
const SEVERITY = ["deny", "refuse", "ask", "unchecked-reads", "allow"];

/** Judges a command line that starts in the real folder `cwd`. */
export async function judgeCommand(
  context: JudgeContext,
  call: RuleInput,
  source: string,
  cwd: string,
): Promise<Verdict> {
  const line = await parseCommandLine(source);
  const allowedParts = await partsOfAllowedCommands(context.allowedCommands);
  const harmless = isInspection(line, context.variableNames);
  return { ...await new LineJudge(context, call, source, line, cwd, allowedParts).judge(), harmless };
}

/** `judge` and `#judgePart` list the steps in their order. The first step that gives a ruling decides. */
class LineJudge {
  readonly #parts: Part[];
  /** The parts that turned out to need an approval. */
  readonly #unapproved: Part[] = [];
  readonly #wholeLine: RuleInput;
  /** The allow and ask rules that apply to every part, because they match the line as a whole. */
  readonly #wholeLineRules: Set<ActiveRule>;
  readonly #allReads: ReadCheck;
  readonly #deniedReads: ReadCheck;

  constructor(
    readonly context: JudgeContext,
    readonly call: RuleInput,
    readonly source: string,
    readonly line: CommandLine,
    readonly cwd: string,
    readonly allowedParts: ReadonlySet<string>,
  ) {
    const { book, paths, listDir } = context;
    this.#parts = line.commands.map((command) => ({ command, call: this.#callWith(commandSpellings(command)) }));
    this.#wholeLine = this.#callWith({ resolved: [], others: [{ text: source }] });
    this.#wholeLineRules = new Set([...book.grants, ...book.approvals].filter((rule) => this.#coversWholeLine(rule)));
    this.#allReads = new ReadCheck(paths, cwd, listDir, false);
    this.#deniedReads = new ReadCheck(paths, cwd, listDir, true);
  }

  async judge(): Promise<Ruling> {
    const denial = this.#denyRule("managed") ?? await this.#hardline() ?? this.#denyRule();
    if (denial) return denial;
    const gravest = await this.#judgeParts();
    if (gravest.action === "ask") return { ...gravest, suggestedRule: this.#suggestRule() };
    if (gravest.action !== "allow") return gravest;
    return this.#unparsableLine() ?? this.#computedProgram() ?? gravest;
  }

  /** Gives nothing for a command that needs no rule. */
  async #judgePart(part: Part): Promise<Step> {
    const byRules = await this.#deniedRead(part) ?? this.#auto() ?? this.#allowedCommand(part) ??
      this.#grantOutsidePlanMode(part) ??
      this.#fullAccess();
    if (byRules) return byRules;
    if (part.command && this.context.mode !== "plan" && needsNoRule(part.command)) return undefined;
    return await this.#inspectionList(part) ??
      this.#uncheckedReads(part) ??
      this.#readOnlyMode(part) ??
      this.#planMode(part) ??
      this.#dangerList(part) ??
      this.#askForApproval(part);
  }

  // The steps for the whole line.

  #denyRule(origin?: ActiveRule["origin"]): Step {
    const rule = this.context.book.denies.find((rule) =>
      (origin === undefined || rule.origin === origin) &&
      (rule.matches(this.#wholeLine) || this.#parts.some(({ call }) => rule.matches(call)))
    );
    return rule && byRule(rule);
  }

  async #hardline(): Promise<Step> {
    const category = this.context.hardline && await checkFloor(this.line, this.cwd, this.context.paths);
    if (!category) return undefined;
    const explanation = `no mode or rule allows this command (${category.replace("-", " ")})`;
    return { action: "deny", reason: `hardline:${category}`, explanation };
  }

  async #judgeParts(): Promise<Ruling> {
    const rulings: Ruling[] = [];
    for (const part of this.#parts) {
      const ruling = await this.#judgePart(part);
      if (ruling) rulings.push(ruling);
    }
    const isAccountedFor = isComplete(this.line) && (this.line.isPlain || this.context.mode !== "plan") &&
      rulings.length > 0;
    if (!isAccountedFor) {
      const remainder = { call: this.#callWith({ resolved: [{ text: "" }], others: [] }) };
      rulings.push(await this.#judgePart(remainder) ?? READ_ONLY);
    }
    // Among equals, the inspection list says least about why the line may run.
    const [gravest] = rulings.toSorted((a, b) =>
      severityRank(a) - severityRank(b) || Number(a.rule === INSPECTION_LIST) - Number(b.rule === INSPECTION_LIST)
    );
    return gravest!;
  }

  #unparsableLine(): Step {
    if (isComplete(this.line)) return undefined;
    const why = this.line.syntaxError ?? "it is too complex";
    return refusal("unparsable-command", `the command cannot be parsed: ${why}`);
  }

  /** A program whose name comes from a variable could be one that a rule denies. */
  #computedProgram(): Step {
    const name = this.line.commands.map(({ words }) => words[0])
      .find((name) => name && name.kind !== "literal" && !name.isEvaluation);
    const deniesCommands = (rule: ActiveRule) =>
      rule.fitsTool(this.call.toolName) && rule.conditions.includes("command");
    if (!name || !this.context.book.denies.some(deniesCommands)) return undefined;
    const shown = oneLine(name.text, 80);
    return refusal("computed-command", `deny rules cannot be checked against ${shown}; write the program's name out`);
  }

  // The steps for one part.

  /** A file that a rule denies to `read_file` is denied even to a command that is allowed. */
  async #deniedRead({ command }: Part): Promise<Step> {
    if (!command || !this.context.paths.hasReadDenies) return undefined;
    return rulingForFinding(await this.#deniedReads.check(command, inspect(command.words)));
  }

  #auto(): Step {
    if (!this.context.auto) return undefined;
    return { action: "allow", reason: "auto", explanation: "auto allows every command that is not denied", rule: AUTO };
  }

  #allowedCommand({ command }: Part): Step {
    const isAllowed = this.context.allowedCommands.some((line) => line.trim() === this.source.trim()) ||
      (command && this.allowedParts.has(coreText(command)));
    if (!isAllowed) return undefined;
    return { action: "allow", reason: "allowed-command", explanation: "it is one of the operator's own checks" };
  }

  /** Read-only mode asks only about a command that an allow rule also covers. */
  #grantOutsidePlanMode(part: Part): Step {
    const { mode, book } = this.context;
    if (mode === "plan") return undefined;
    const granted = this.#grant(part);
    if (!granted || mode !== "read-only") return granted;
    return book.grants.some((rule) => rule.action === "allow" && this.#fits(rule, part))
      ? granted
      : this.#readOnlyMode(part);
  }

  #fullAccess(): Step {
    return this.context.mode === "full-access" ? this.#byPreset({ tool: "*", action: "allow" }) : undefined;
  }

  #readOnlyMode(part: Part): Step {
    if (this.context.mode !== "read-only") return undefined;
    const explanation = `read-only mode does not allow ${
      this.#quote(part)
    }: it is no inspection command, and no rule allows it`;
    return { ...READ_ONLY, explanation, ...this.#adviseAuto() };
  }

  /** In plan mode, this is the only step at which an allow or ask rule counts. */
  async #inspectionList(part: Part): Promise<Step> {
    const { command } = part;
    if (!command || !this.line.isPlain || !hasInspectionForm(command)) return undefined;
    const finding = await this.#allReads.check(command, inspect(command.words));
    if (finding?.kind === "unproven") return undefined;
    return rulingForFinding(finding) ?? this.#grant(part) ?? this.#byPreset(INSPECTION_LIST);
  }

  /** A command that seems only to read need not end the run: the model can do the same with its paths written out. */
  #uncheckedReads(part: Part): Step {
    const commands = part.command ? [part.command] : this.line.commands;
    if (!isComplete(this.line) || !commands.every((each) => needsNoRule(each) || seemsOnlyToRead(each))) {
      return undefined;
    }
    const explanation = `what ${this.#quote(part)} would read or start cannot be checked; write the paths out, ` +
      "with no loop, variable or xargs, or use read_file and search_file_content";
    if (this.context.mode === "plan") return { ...this.#byPreset(NO_OTHER_COMMANDS), action: "refuse", explanation };
    if (this.context.mode === "read-only") return { ...READ_ONLY, action: "refuse", explanation };
    const question: Ruling = { action: "ask", reason: "unchecked-reads", explanation, refuseIfUnattended: true };
    return this.#askUnlessApproved(part, question);
  }

  #planMode(part: Part): Step {
    if (this.context.mode !== "plan") return undefined;
    const explanation = `plan mode allows only inspection commands, and ${this.#quote(part)} is not one`;
    return { ...this.#byPreset(NO_OTHER_COMMANDS), explanation, ...this.#adviseAuto() };
  }

  #dangerList(part: Part): Step {
    if (!part.command || !isDangerous(part.command)) return undefined;
    const explanation = `${this.#quote(part)} is on the danger list (rm -rf, sudo, mkfs, dd if=)`;
    return { ...this.#byPreset(DANGER_LIST), explanation, ...this.#adviseAuto() };
  }

  #askForApproval(part: Part): Ruling {
    const { syntaxError } = this.line;
    const explanation = !part.command && syntaxError
      ? `${this.#quote(part)} cannot be parsed (${syntaxError})`
      : `no rule allows ${this.#quote(part)}`;
    return this.#askUnlessApproved(part, { ...needsApproval(explanation), ...this.#adviseAuto() });
  }

  // What the steps share.

  /** The ruling of the first allow or ask rule that fits. */
  #grant(part: Part): Step {
    const rule = this.context.book.grants.find((rule) => this.#fits(rule, part));
    return rule && (rule.action === "ask" ? this.#askUnlessApproved(part, byRule(rule)) : byRule(rule));
  }

  #askUnlessApproved(part: Part, question: Ruling): Ruling {
    const approval = this.context.book.approvals.find((rule) => this.#fits(rule, part));
    if (approval) return byRule(approval);
    this.#unapproved.push(part);
    return question;
  }

  /** A person who approves for good has seen this line only. An operator needs a rule that fits the next run's too. */
  #suggestRule(): Rule {
    const commands = this.#unapproved.flatMap(({ command }) => command ? [{ command, text: coreText(command) }] : []);
    const isReusable = !this.context.attended && commands.length === this.#unapproved.length;
    const command = (isReusable ? reusablePattern(commands) : undefined) ?? exactPattern(this.source);
    return { tool: this.call.toolName, args: { command } };
  }

  /** A person who is present sees each refusal, and needs no advice on the spec. */
  #adviseAuto(): Pick<Ruling, "advice"> {
    return this.context.attended
      ? {}
      : { advice: "With auto: true or --auto, such commands run, confined by the sandbox" };
  }

  #fits(rule: ActiveRule, { call }: Part): boolean {
    return this.#wholeLineRules.has(rule) || rule.matches(call);
  }

  /** An allow rule covers a whole line only if it spells it out between `^` and `$`. */
  #coversWholeLine(rule: ActiveRule): boolean {
    if (rule.action === "ask") return rule.matches(this.#wholeLine);
    return spelledOut(rule.rule.args?.command ?? "")?.trim() === this.source.trim() &&
      rule.matches(this.#callWith({ resolved: [{ text: this.source }], others: [] }));
  }

  #callWith(spellings: Omit<Subject, "kind">): RuleInput {
    return { ...this.call, subjects: { ...this.call.subjects, command: { kind: "command", ...spellings } } };
  }

  #byPreset(rule: Rule): Ruling {
    return byRule(presetRule(this.context.mode, rule));
  }

  #quote({ command }: Part): string {
    return `\`${oneLine(command ? commandText(command.layers[0] ?? [], command, true) : this.source, 200)}\``;
  }
}

function rulingForFinding(finding: Finding | undefined): Step {
  if (finding?.kind === "denied") return byRule(finding.rule);
  return finding?.kind === "refused" ? protectedPath(finding.why) : undefined;
}

function severityRank({ action, refuseIfUnattended }: Ruling): number {
  return SEVERITY.indexOf(refuseIfUnattended ? "unchecked-reads" : action);
}

/** Whether a command only sets a variable, or only starts commands that are judged separately, as `bash -c make` does. */
function needsNoRule({ onlyRunsScript, words, layers, trusted, redirects }: SimpleCommand): boolean {
  return (onlyRunsScript || (words.length === 0 && trusted === layers.length - 1)) &&
    redirects.every(({ use }) => use !== "write");
}

/** Allow rules always see the redirections that touch a file, so `^make$` allows `make 2>&1` but not `make > x`. */
function commandText(words: readonly Word[], { redirects }: SimpleCommand, withAllRedirects: boolean): string {
  const shown = redirects.filter(({ use }) => withAllRedirects || use !== "none");
  return [...words, ...shown].map(({ text }) => text).join(" ");
}

/** A command without the variables and wrappers that change nothing, and without redirections that touch no file. */
function coreText(command: SimpleCommand): string {
  return commandText(command.layers[command.trusted] ?? [], command, false);
}

/**
 * The commands within the operator's lines that may also run by themselves. Left out are those that would do something
 * else in another folder or with another input: the danger list, a shell, a computed program and a here-document.
 */
async function partsOfAllowedCommands(lines: readonly string[]): Promise<Set<string>> {
  const commands = (await Promise.all(lines.map(parseCommandLine))).flatMap(({ commands }) => commands);
  const standsAlone = (command: SimpleCommand) =>
    command.words[0]?.kind === "literal" && !isDangerous(command) && !findScript(command.words) &&
    command.redirects.every(({ use }) => use !== "text");
  return new Set(commands.filter(standsAlone).map(coreText));
}

function commandSpellings(command: SimpleCommand): Omit<Subject, "kind"> {
  const { layers, trusted } = command;
  const core = layers[trusted] ?? [];
  const resolved = layers.slice(0, trusted + 1).flatMap((layer): Spelling[] => {
    const lead = layer.slice(0, Math.max(0, layer.length - core.length)).map(({ text }) => `${text} `).join("");
    const texts = new Set([commandText(layer, command, false), commandText(layer, command, true)]);
    return [...texts].map((text) => ({ text, lead }));
  });
  const others = layers.flatMap((layer) => {
    const values = layer.map(({ value }) => value);
    return [commandText(layer, command, true), values.join(" "), [programName(layer[0]), ...values.slice(1)].join(" ")];
  });
  return { resolved, others: [...new Set(others)].map((text) => ({ text })) };
}
