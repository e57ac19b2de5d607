import type * as Bash from "../../libs/unbash.ts";

/** A word of a command line. */
export type Word = {
  /** As written. */
  text: string;
  /** Without quoting. Expansions stay as they were written. */
  value: string;
  /** A glob has only unquoted `*` and `?`. What a dynamic word becomes is not known before it runs. */
  kind: "literal" | "glob" | "dynamic";
  /** Not a program's name, but an expansion such as `$((x))`, which runs any code that the variable holds. */
  isEvaluation?: boolean;
};

const MAX_BRACE_WORDS = 64;

export function dynamicWord(text: string): Word {
  return { text, value: text, kind: "dynamic" };
}

export function toWord(node: Bash.Word | Bash.Assignment): Word {
  if (node.type === "Assignment") {
    if (node.index || node.value.type !== "Word") return dynamicWord(node.text);
    const { value, kind } = toWord(node.value);
    return { text: node.text, value: `${node.name}=${value}`, kind };
  }
  const { text, value, parts = [] } = node;
  const fixed = parts.filter(isFixed);
  const wildcards = parts.filter((part) => part.type === "Glob" && part.kind !== "bracket");
  const unknownHome = /^~[^/]|^\w+=(.*:)?~/s.test(text);
  if (unknownHome || fixed.length + wildcards.length < parts.length) return { text, value, kind: "dynamic" };
  if (wildcards.length === 0) return { text, value, kind: "literal" };
  return { text, value, kind: /[[{]/.test(value) || fixed.some((part) => /[*?]/.test(part.text)) ? "dynamic" : "glob" };
}

function isFixed(part: Bash.WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(isFixed);
  return part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted";
}

export function literalWord(text: string): Word {
  return { text, value: text, kind: "literal" };
}

export function isLiteral({ kind }: Word): boolean {
  return kind === "literal";
}

/** Spells out `a/{b,c}`. Ranges, nested braces and braces beside quotes stay one dynamic word. */
export function expandBraces(word: Word): Word[] {
  if (
    word.kind !== "dynamic" || !/^(?:~\/)?(?:[\w./*=+:-]|\{[\w./*=+:-]*(?:,[\w./*=+:-]*)+\}){1,200}$/.test(word.text)
  ) {
    return [word];
  }
  let texts = [""];
  for (const [index, piece] of word.text.split(/[{}]/).entries()) {
    texts = texts.flatMap((start) => (index % 2 ? piece.split(",") : [piece]).map((choice) => start + choice));
    if (texts.length > MAX_BRACE_WORDS) return [word];
  }
  return texts.filter(Boolean).map((text) => ({ text, value: text, kind: text.includes("*") ? "glob" : "literal" }));
}

/** The word as a path in which a leading `~` always means the home folder. */
export function toPath({ text, value }: Word): string {
  return value.startsWith("~") && !text.startsWith("~") ? `./${value}` : value;
}

/** The program's name without its folder, in lower case, since some file systems ignore case. */
export function programName(word: Word | undefined): string {
  return word ? word.value.slice(word.value.lastIndexOf("/") + 1).toLowerCase() : "";
}

/** Whether the word names the system's own program, and not a file of the same name in the checkout. */
export function isSystemProgram(word: Word | undefined): boolean {
  return word?.kind === "literal" && /^((\/usr)?\/bin\/)?([a-z][a-z\d+]*|\[)$/.test(word.value);
}

export type Option = { name: string; value?: Word };

/**
 * Reads arguments as getopt does. `valueOptions` lists the options that take a value, as in `-n --lines`. With
 * `leadingOnly`, options end at the first operand.
 */
export function splitOptions(
  words: readonly Word[],
  valueOptions = "",
  leadingOnly = false,
): { options: Option[]; operands: Word[] } {
  const takesValue = valueOptions.split(" ");
  const options: Option[] = [];
  const operands: Word[] = [];
  let index = 0;
  for (let word = words[index]; word; word = words[index]) {
    const { value } = word;
    const isOption = value.length > 1 && value.startsWith("-");
    if (!isOption && leadingOnly) break;
    index++;
    if (value === "--") break;
    const valueFrom = (at: number) => ({ ...word, text: value.slice(at), value: value.slice(at) });
    if (!isOption) operands.push(word);
    else if (value.startsWith("--")) {
      const [name = value] = value.split("=", 1);
      if (name !== value) options.push({ name, value: valueFrom(name.length + 1) });
      else options.push({ name, value: takesValue.some((full) => full.startsWith(name)) ? words[index++] : undefined });
    } else {
      for (let at = 1; at < value.length; at++) {
        const name = `-${value[at]}`;
        const hasValue = takesValue.includes(name);
        options.push({
          name,
          value: !hasValue ? undefined : at + 1 < value.length ? valueFrom(at + 1) : words[index++],
        });
        if (hasValue) break;
      }
    }
  }
  return { options, operands: operands.concat(words.slice(index)) };
}

/** Whether one of these options is there, also with a long name cut short, as GNU programs accept it. */
export function hasOption(options: readonly Option[], names: string): boolean {
  const listed = names.split(" ");
  return options.some(({ name }) =>
    listed.some((full) => name.startsWith("--") ? full.startsWith(name) : full === name)
  );
}
