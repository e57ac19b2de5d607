import { oneLine } from "../../base/text.ts";
import type { PermissionMode, Rule, Verdict } from "../../core/ports/permissions.ts";
import type { PathPolicy } from "../paths.ts";
import { exactPattern, spelledOut } from "../patterns.ts";
import { DANGER_LIST, INSPECTION_LIST, NO_OTHER_COMMANDS, presetRule } from "../presets.ts";
import type { ActiveRule, Call, RuleBook, Spelling, Subject } from "../rules.ts";
import { byRule, needsApproval, READ_ONLY, refusal, type Ruling } from "../verdicts.ts";
import { type CommandLine, isComplete, parseCommandLine, type SimpleCommand } from "./command_line.ts";
import { floorOf, isDangerous } from "./floor.ts";
import { hasInspectionForm, inspect, isInspection, seemsToLook } from "./inspection.ts";
import { type ListDir, ReadCheck } from "./reads.ts";
import { programOf, type Word } from "./words.ts";

export type Bench = { mode: PermissionMode; book: RuleBook; paths: PathPolicy; listDir?: ListDir; hardline: boolean };

const UNCHECKED_READS = "unchecked-reads";
const SEVERITY = ["deny", "refuse", "ask", UNCHECKED_READS, "allow"];

/** Judges a command line that starts in the real folder `cwd`. */
export async function judgeCommand(bench: Bench, call: Call, source: string, cwd: string): Promise<Verdict> {
  const line = await parseCommandLine(source);
  return { ...await rule(bench, call, source, line, cwd), harmless: isInspection(line) };
}

async function rule(bench: Bench, call: Call, source: string, line: CommandLine, cwd: string): Promise<Ruling> {
  const { mode, book, paths } = bench;
  const about = (command: Subject): Call => ({ ...call, subjects: { ...call.subjects, command } });
  const parts = line.commands.map((command) => ({ command, call: about(subjectOf(command)) }));
  const whole = about({ kind: "command", resolved: [], others: [{ text: source }] });

  const deny = book.denies.find((rule) => rule.matches(whole) || parts.some(({ call }) => rule.matches(call)));
  if (deny?.origin === "managed") return byRule(deny);
  const category = bench.hardline && await floorOf(line, cwd, paths);
  if (category) {
    const explanation = `no mode or rule allows this command (${category.replace("-", " ")})`;
    return { action: "deny", reason: `hardline:${category}`, explanation };
  }
  if (deny) return byRule(deny);

  // A rule that spells out the whole line between ^ and $ was written for exactly this line.
  const asWritten = about({ kind: "command", resolved: [{ text: source }], others: [] });
  const fitsWhole = (rule: ActiveRule) =>
    rule.action === "ask"
      ? rule.matches(whole)
      : spelledOut(rule.rule.args?.command ?? "")?.trim() === source.trim() && rule.matches(asWritten);
  const forWhole = new Set([...book.grants, ...book.approvals].filter(fitsWhole));
  const fits = (rule: ActiveRule, part: Call) => forWhole.has(rule) || rule.matches(part);
  const suggested: Rule = { tool: call.toolName, args: { command: exactPattern(source) } };
  const readChecks = [false, true].map((rulesOnly) => new ReadCheck(paths, cwd, bench.listDir, rulesOnly));

  async function checkReads(command: SimpleCommand, rulesOnly: boolean): Promise<Ruling | "unproven" | undefined> {
    const finding = await readChecks[Number(rulesOnly)]?.check(command, inspect(command.words));
    if (finding?.kind === "denied") return byRule(finding.rule);
    return finding?.kind === "refused" ? refusal("protected-path", finding.explanation) : finding?.kind;
  }

  async function rulePart(command: SimpleCommand | undefined, part: Call): Promise<Ruling | undefined> {
    const denied = command && paths.hasReadDenies ? await checkReads(command, true) : undefined;
    if (typeof denied === "object") return denied;
    const grant = book.grants.find((rule) => fits(rule, part));
    const asked = (ruling: Ruling) => {
      const approval = book.approvals.find((rule) => fits(rule, part));
      return approval ? byRule(approval) : { ...ruling, suggestedRule: suggested };
    };
    const granted = grant && (grant.action === "ask" ? asked(byRule(grant)) : byRule(grant));
    if (
      mode === "read-only" && grant?.action === "ask" &&
      !book.grants.some((rule) => rule.action === "allow" && fits(rule, part))
    ) {
      return READ_ONLY;
    }
    if (granted && mode !== "plan") return granted;
    if (mode === "full-access") return byRule(presetRule(mode, { tool: "*", action: "allow" }));
    if (command && mode !== "plan" && needsNoRule(command)) return undefined;
    if (mode === "read-only") return READ_ONLY;

    if (command && line.isPlain && hasInspectionForm(command)) {
      const finding = await checkReads(command, false);
      if (finding !== "unproven") return finding ?? granted ?? byRule(presetRule(mode, INSPECTION_LIST));
    }
    const shown = `\`${oneLine(command ? textOf(command.layers[0] ?? [], command, true) : source, 200)}\``;
    const onlyLooks = isComplete(line) &&
      (command ? [command] : line.commands).every((each) => needsNoRule(each) || seemsToLook(each));
    if (onlyLooks) {
      const explanation = `what ${shown} would read or start cannot be checked; write the paths out, with no loop, ` +
        "variable or xargs, or use read_file and search_file_content";
      return mode === "plan"
        ? { ...byRule(presetRule(mode, NO_OTHER_COMMANDS)), action: "refuse", explanation }
        : asked({ action: "ask", reason: UNCHECKED_READS, explanation });
    }
    if (mode === "plan") {
      return {
        ...byRule(presetRule(mode, NO_OTHER_COMMANDS)),
        explanation: `plan mode allows only inspection commands, and ${shown} is not one`,
      };
    }
    if (command && isDangerous(command)) {
      const explanation = `${shown} is on the danger list (rm -rf, sudo, mkfs, dd if=), which only an allow rule opens`;
      return { ...byRule(presetRule(mode, DANGER_LIST)), explanation };
    }
    const isUnparsed = !command && line.syntaxError;
    return asked(
      needsApproval(
        isUnparsed ? `${shown} cannot be parsed (${line.syntaxError})` : `no rule allows ${shown}`,
        suggested,
      ),
    );
  }

  const rulings: Ruling[] = [];
  for (const { command, call } of parts) {
    const ruling = await rulePart(command, call);
    if (ruling) rulings.push(ruling);
  }
  // What no command accounts for is judged as a command without text, which only a catch-all fits.
  const isAccountedFor = isComplete(line) && (line.isPlain || mode !== "plan") && rulings.length > 0;
  if (!isAccountedFor) {
    rulings.push(
      await rulePart(undefined, about({ kind: "command", resolved: [{ text: "" }], others: [] })) ?? READ_ONLY,
    );
  }
  const worst = rulings.reduce((a, b) => rankOf(b) < rankOf(a) ? b : a);
  if (worst.action !== "allow") return worst;

  if (!isComplete(line)) {
    return refusal("unparsable-command", `the command cannot be parsed: ${line.syntaxError ?? "it is too complex"}`);
  }
  const computed = line.commands.find(({ words: [name] }) => name && name.kind !== "literal" && !name.isEvaluation);
  if (computed && book.denies.some((rule) => rule.fitsTool(call.toolName) && rule.conditions.includes("command"))) {
    const name = oneLine(computed.words[0]?.text ?? "", 80);
    return refusal("computed-command", `deny rules cannot be checked against ${name}; write the program's name out`);
  }
  return worst;
}

function rankOf({ action, reason }: Ruling): number {
  return SEVERITY.indexOf(reason === UNCHECKED_READS ? reason : action);
}

/** It starts nothing that is not judged by itself: `bash -c 'make'`, or a variable being set. */
function needsNoRule({ isCarrier, words, layers, trusted, redirects }: SimpleCommand): boolean {
  return (isCarrier || (words.length === 0 && trusted === layers.length - 1)) &&
    redirects.every(({ use }) => use !== "write");
}

/** Allow rules always see the redirections that touch a file, so `^make$` allows `make 2>&1` but not `make > x`. */
function textOf(words: readonly Word[], { redirects }: SimpleCommand, withAll: boolean): string {
  return [...words, ...redirects.filter(({ use }) => withAll || use !== "none")].map(({ text }) => text).join(" ");
}

function subjectOf(command: SimpleCommand): Subject {
  const { layers, trusted } = command;
  const core = layers[trusted] ?? [];
  const resolved = layers.slice(0, trusted + 1).flatMap((layer): Spelling[] => {
    const lead = layer.slice(0, Math.max(0, layer.length - core.length)).map(({ text }) => `${text} `).join("");
    return [...new Set([false, true].map((withAll) => textOf(layer, command, withAll)))].map((text) => ({
      text,
      lead,
    }));
  });
  const others = layers.flatMap((layer) => {
    const values = layer.map(({ value }) => value);
    return [textOf(layer, command, true), values.join(" "), [programOf(layer[0]), ...values.slice(1)].join(" ")];
  });
  return { kind: "command", resolved, others: [...new Set(others)].map((text) => ({ text })) };
}
