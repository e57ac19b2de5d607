// Reads a line for Windows' `cmd`, by rewriting its commands as a list that the bash reader understands.
import { shellQuoted } from "../../base/text.ts";
import { readBash } from "./bash_reader.ts";
import type { CommandLine } from "./command_line.ts";

/** A redirection, an operator, or a word. Only double quotes and `^` take the meaning from a special character. */
const TOKEN = /\d?(?:>>|[<>])(?:&\d)?|&&|\|\||[&|()\n]|(?:"[^"\n]*"?|\^[^]|[^\s"^&|()<>])+/g;
const OPERATOR = /^(&&?|\|\|?|[()\n])$/;
const REDIRECTION = /^\d?[<>]/;
const VARIABLE = /(%[^%\s]+%|![^!\s]+!|%%?(?:~[a-z]*)?[a-z])/i;

/** The command that `for /f` reads from, between single quotes or backticks. */
const COMMAND_IN_LOOP = /\bin\s*\(\s*(['`])(.+?)\1\s*\)/gi;

/**
 * Policy does not know whether a host's own shell on Windows is `cmd` or bash. So a line that bash accepts is read as
 * bash too, and `cmd`'s reading is added where it finds more commands, as in `echo '& del x &'`.
 */
export function readWindowsLine(source: string): CommandLine {
  const [asBash, asCmd] = [readBash(source), readCmd(source)];
  if (asBash.syntaxError !== undefined) return asCmd;
  if (asCmd.commands.length <= asBash.commands.length) return asBash;
  return { ...asBash, commands: [...asBash.commands, ...asCmd.commands] };
}

function readCmd(source: string): CommandLine {
  const inner = Array.from(source.matchAll(COMMAND_IN_LOOP), (match) => match[2]!.replace(/\^([^])/g, "$1"));
  const script = [...inner, source].flatMap(splitCommands).map((words) => words.map(toBash).join(" ")).join("\n");
  return { ...readBash(script), isPlain: false };
}

function splitCommands(source: string): string[][] {
  const pending = (source.match(TOKEN) ?? []).reverse();
  const commands: string[][] = [[]];
  const skip = (pattern: RegExp) => pattern.test(pending.at(-1) ?? "") && pending.pop() !== undefined;
  for (let token = pending.pop(); token !== undefined; token = pending.pop()) {
    const command = commands.at(-1)!;
    const keyword = command.length === 0 ? token.replace(/^[@,;=]+/, "") : undefined;
    if (OPERATOR.test(token)) commands.push([]);
    else if (keyword === undefined) command.push(token);
    else if (/^for$/i.test(keyword)) {
      while (pending.length > 0 && !(pending.pop() === ")" && skip(/^do$/i)));
    } else if (/^if$/i.test(keyword)) {
      skip(/^\/i$/i);
      skip(/^not$/i);
      // The condition is `exist name`, `a==b`, `a == b` or `a equ b`.
      const isUnary = skip(/^(exist|defined|errorlevel|cmdextversion)$/i);
      const left = pending.pop() ?? "";
      if (
        !isUnary &&
        (left.endsWith("==") || skip(/^(==|equ|neq|lss|leq|gtr|geq)$/i) || /^==./.test(pending.at(-1) ?? ""))
      ) {
        pending.pop();
      }
    } else if (!/^(else|call|)$/i.test(keyword)) command.push(keyword);
  }
  return commands.filter((words) => words.length > 0);
}

/** A variable becomes one of bash's, since policy only needs to know that its value is unknown. */
function toBash(token: string): string {
  if (REDIRECTION.test(token)) return token;
  if (/^nul$/i.test(token)) return "/dev/null";
  const parts = token.replace(/\^([^])|"/g, "$1").split(VARIABLE);
  return parts.map((part, index) => index % 2 === 1 ? '"$variable"' : shellQuoted(part)).join("");
}
