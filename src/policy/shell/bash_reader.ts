import type * as Bash from "../../libs/unbash.ts";
import { forEachChild, parse } from "../../libs/unbash.ts";
import { type CommandLine, type Redirect, type SimpleCommand, UNKNOWN_FOLDER } from "./command_line.ts";
import { dynamicWord, expandBraces, programName, toPath, toWord, type Word } from "./words.ts";
import { choosesCode, commandsOfFind, findScript, unwrap } from "./wrappers.ts";

const MAX_CHARACTERS = 1_000_000;
const MAX_COMMANDS = 5_000;
const MAX_WORDS = 100_000;
const MAX_DEPTH = 200;
const MAX_FOLDERS = 32;

class TooComplex extends Error {}

export function readBash(source: string): CommandLine {
  const reader = new Reader();
  try {
    reader.readScript(source);
  } catch (error) {
    if (!(error instanceof TooComplex || error instanceof RangeError)) throw error;
    reader.line.isTooComplex = true;
  }
  return reader.line;
}

class Reader {
  readonly line: CommandLine = { commands: [], isPlain: true, hasForkBomb: false, isTooComplex: false };
  #characters = 0;
  #words = 0;
  #depth = 0;
  #folders: readonly string[] = ["."];
  #redirects: readonly Redirect[] = [];
  /** Whether the pipeline being read holds a shell that runs text which other commands in it may supply. */
  #runsSuppliedText = false;
  /** The commands whose output has already been read as code. */
  readonly #supplied = new Set<object>();

  readScript(source: string): void {
    this.#characters += source.length;
    if (this.#characters > MAX_CHARACTERS) throw new TooComplex();
    if (source.includes("\0")) this.line.syntaxError ??= "it holds a NUL character";
    this.#visit(parse(source));
  }

  readonly #visit = (node: Bash.SyntaxNode): void => {
    if (++this.#depth > MAX_DEPTH) throw new TooComplex();
    if (evaluatesVariables(node)) this.#addEvaluation("text" in node ? node.text : "$((variable))");
    this.#read(node);
    this.#depth--;
  };

  #read(node: Bash.SyntaxNode): void {
    switch (node.type) {
      case "Script":
        this.line.syntaxError ??= node.errors?.[0]?.message;
        break;
      case "Assignment":
        if (runsPastArray(node)) this.line.syntaxError ??= "text follows an array without a space";
        break;
      case "CommandExpansion":
      case "ProcessSubstitution":
      case "ArithmeticCommandExpansion":
        if (!node.script) throw new TooComplex();
        break;
      case "Statement":
        if (node.background) this.line.isPlain = false;
        break;
      case "AndOr":
        return this.#readChain(node);
      case "Pipeline":
        return this.#readSupplied(() => forEachChild(node, this.#visit));
      case "Command":
        return this.#readSupplied(() => this.#readCommand(node));
      case "Subshell": {
        const outside = this.#folders;
        this.#visit(node.body);
        this.#folders = outside;
        return;
      }
      case "Redirected":
        return this.#readSupplied(() => {
          node.redirects.forEach(this.#visit);
          this.#redirected(node.redirects, () => {
            const before = this.line.commands.length;
            this.#visit(node.command);
            if (this.line.commands.length === before) this.#add([]);
          });
        });
      case "Function":
        return this.#readFunction(node);
      case "For":
      case "Select":
      case "Coproc": {
        const variable = dynamicWord(`${node.name?.value ?? "COPROC"}=`);
        if (choosesCode(variable)) this.#add([variable], 1);
      }
      // falls through
      case "While":
      case "ArithmeticFor":
      case "If":
      case "Case":
      case "TestCommand":
      case "ArithmeticCommand":
        this.line.isPlain = false;
    }
    forEachChild(node, this.#visit);
  }

  /** After `cd sub &&` the folder is certain. Anywhere else the `cd` may have failed or been skipped. */
  #readChain({ commands, operators }: Bash.AndOr): void {
    let possible = this.#folders;
    for (const [index, command] of commands.entries()) {
      if (operators[index - 1] === "||") this.#folders = possible;
      const before = this.#folders;
      this.#visit(command);
      possible = union(possible, this.#folders);
      const isCertain = command.type === "Command" && command.name?.text === "cd" && operators[index - 1] !== "||";
      if (isCertain) this.#folders = foldersAfter(before, command.args.map(toWord));
    }
    this.#folders = possible;
  }

  #readFunction({ name, body }: Bash.Function): void {
    const first = this.line.commands.length;
    this.#visit(body);
    const calls = this.line.commands.slice(first).filter(({ words }) => words[0]?.value === name.value);
    this.line.hasForkBomb ||= calls.length > 1 && startsInParallel(body);
    this.line.isPlain = false;
  }

  #readCommand(node: Bash.Command): void {
    forEachChild(node, this.#visit);
    const prefixes = node.prefix.filter((item) => item.type === "Assignment").map(toWord);
    const words = (node.name ? [node.name, ...node.args] : []).map(toWord).flatMap(expandBraces);
    this.#redirected(node.redirects, () => this.#add([...prefixes, ...words], prefixes.length));
  }

  #redirected(redirects: readonly Bash.Redirection[], read: () => void): void {
    const outer = this.#redirects;
    this.#redirects = [...outer, ...redirects.map(toRedirect)];
    if (this.#redirects.length > MAX_DEPTH) throw new TooComplex();
    read();
    this.#redirects = outer;
  }

  #addEvaluation(text: string): void {
    this.#add([{ ...dynamicWord(text), isEvaluation: true }]);
  }

  #add(written: Word[], prefixCount = 0): void {
    const unwrapped = unwrap(written, prefixCount);
    this.#words += written.length;
    if (!unwrapped || this.#words > MAX_WORDS || this.line.commands.length >= MAX_COMMANDS) throw new TooComplex();
    const words = unwrapped.layers.at(-1) ?? [];
    const [name, ...args] = words;
    const script = findScript(words);
    const isKnown = script !== undefined && script.words.length > 0 &&
      script.words.every(({ kind }) => kind === "literal");
    const onlyRunsScript = isKnown && script.neutral && unwrapped.trusted === unwrapped.layers.length - 1;
    this.line.commands.push({
      ...unwrapped,
      words,
      redirects: this.#redirects,
      folders: this.#folders,
      onlyRunsScript,
    });

    const program = programName(name);
    if (["cd", "pushd", "popd"].includes(program)) {
      this.#folders = union(this.#folders, foldersAfter(this.#folders, program === "popd" ? [dynamicWord("-")] : args));
    }
    if (program === "find") commandsOfFind(args).forEach((command) => this.#add(command));
    if (/^(printf|test|\[)$/.test(program) && args.some(({ value }) => value.startsWith("-v"))) {
      this.#addEvaluation("${variable[index]}");
    }
    const code = script?.words.map(({ value }) => value).join(" ") ?? "";
    if (isKnown) return this.readScript(code);
    if (script) this.#readGuess(code);
    this.#runsSuppliedText ||= script !== undefined || (name !== undefined && /\$\(|`/.test(name.text));
  }

  /** Reads a pipeline or command. If a shell in it runs supplied text, what the others print is read as code. */
  #readSupplied(read: () => void): void {
    const outer = this.#runsSuppliedText;
    const first = this.line.commands.length;
    this.#runsSuppliedText = false;
    read();
    if (this.#runsSuppliedText) {
      for (const command of this.line.commands.slice(first)) {
        if (this.#supplied.has(command)) continue;
        this.#supplied.add(command);
        printedTexts(command).forEach((text) => this.#readGuess(text));
      }
    }
    this.#runsSuppliedText ||= outer;
  }

  /** Reads text that may or may not be code. A syntax error in it is therefore ignored. */
  #readGuess(text: string): void {
    const { syntaxError } = this.line;
    const redirects = this.#redirects;
    this.#redirects = [];
    this.readScript(text);
    this.#redirects = redirects;
    this.line.syntaxError = syntaxError;
  }
}

function printedTexts({ words: [name, ...args], redirects }: SimpleCommand): string[] {
  const documents = redirects.filter(({ use }) => use === "text").map(({ target }) => target.value);
  const program = programName(name);
  if (program !== "echo" && program !== "printf") return documents;
  const values = args.map(({ value }) => value).filter((value) => !/^-([neE]+|-)$/.test(value));
  let next = 1;
  const formatted = values[0]?.replace(/%[sb]/g, () => values[next++] ?? "") ?? "";
  const printed = program === "echo" ? [values.join(" ")] : [formatted, ...values.slice(next)];
  return [...documents, ...printed.map((text) => text.replaceAll("\\n", "\n"))];
}

/** Bash runs the substitutions inside a variable's value when it uses that value as a number, a name or a prompt. */
function evaluatesVariables(node: Bash.SyntaxNode): boolean {
  const isNumber = (word?: { value: string }) =>
    !word || /^[\s\d@*#?$-]*$/.test(word.value) && !/\$[\d@*]/.test(word.value);
  switch (node.type) {
    case "ArithmeticWord":
      return !isNumber(node);
    case "ArithmeticCommandExpansion":
      return true;
    case "Assignment":
      return !isNumber(node.index) || (node.value.type === "ArrayValue" && node.text.includes("["));
    case "TestUnary":
      return node.operator === "-v";
    case "TestBinary":
      return /^-(eq|ne|[lg][te])$/.test(node.operator) && !(isNumber(node.left) && isNumber(node.right));
    case "ParameterExpansion": {
      const { prefix, index, operation } = node;
      if (operation?.type === "Slice" && !(isNumber(operation.offset) && isNumber(operation.length))) return true;
      const assigns = operation?.type === "Default" && operation.operator.endsWith("=");
      return prefix === "!" || !isNumber(index) || assigns || operation?.type === "Transform" ||
        operation?.type === "Unknown";
    }
    case "FileDescriptorVariable":
      return true;
    default:
      return false;
  }
}

/** Bash reads `a=(1)$(x)` as one string and runs `x`. The parser loses such a substitution, or cuts it short. */
function runsPastArray({ value, text, pos }: Bash.Assignment): boolean {
  if (!/[$`]|[<>]\(/.test(text)) return false;
  if (value.type === "Word") return value.text.startsWith("(");
  // In a real array, only white space and comments lie between the parentheses and the elements.
  const edges = [value.pos + 1, ...value.elements.flatMap((element) => [element.pos, element.end]), value.end - 1];
  const gaps = value.elements.length + 1;
  return Array.from({ length: gaps }, (_, gap) => text.slice(edges[2 * gap]! - pos, edges[2 * gap + 1]! - pos))
    .some((between) => between.replace(/#.*|\\\n/g, "").trim() !== "");
}

function startsInParallel(node: Bash.SyntaxNode): boolean {
  let found = node.type === "Pipeline" || (node.type === "Statement" && node.background === true);
  forEachChild(node, (child) => found ||= startsInParallel(child));
  return found;
}

function toRedirect(node: Bash.Redirection): Redirect {
  const operator = (node.descriptor?.type === "FileDescriptor" ? node.descriptor.value : "") + node.operator;
  if (node.type === "HereDoc") {
    const { text, parts } = node.body;
    const kind = parts?.some(({ type }) => type !== "Literal") ? "dynamic" : "literal";
    return { text: operator + node.delimiter?.text, use: "text", target: { text, value: text, kind } };
  }
  const target = node.target ? toWord(node.target) : dynamicWord("");
  const isCopy = node.operator.endsWith("&") && /^(\d+|-)$/.test(target.value);
  const touchesNothing = isCopy || /^\/dev\/(null|stdout|stderr)$/.test(target.value);
  const use = node.type === "HereString" ? "text" : touchesNothing ? "none" : node.operator === "<" ? "read" : "write";
  return { text: operator + (touchesNothing ? "" : " ") + target.text, use, target };
}

function foldersAfter(folders: readonly string[], args: readonly Word[]): string[] {
  const [target, extra] = args.filter(({ value }) => value !== "--");
  if (!target) return ["~"];
  const path = toPath(target).replace(/^\$(HOME|\{HOME\})(?=\/|$)/, (name) => target.kind === "dynamic" ? "~" : name);
  const isKnown = !extra && !/^[-+]/.test(path) && (target.kind === "literal" || /^~(\/[\w./-]*)?$/.test(path));
  if (!isKnown) return [UNKNOWN_FOLDER];
  return /^[/~]/.test(path)
    ? [path]
    : folders.map((folder) => folder === UNKNOWN_FOLDER ? folder : `${folder}/${path}`);
}

function union(some: readonly string[], others: readonly string[]): string[] {
  const all = [...new Set([...some, ...others])];
  // The latest are kept: they are where the line ends up if each `cd` works.
  return all.length > MAX_FOLDERS ? [UNKNOWN_FOLDER, ...all.slice(-MAX_FOLDERS / 2)] : all;
}
