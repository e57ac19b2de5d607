import { didYouMean, oneLine } from "../../base/text.ts";
import { type FieldPath, type Source, validationError } from "../../config/documents/validation.ts";
import { messageOf } from "../../core/errors.ts";
import { MAX_DOCUMENT_BYTES } from "../../os/files.ts";
import { MAX_MEMORY_MB, MAX_STEPS, renderTemplate } from "./template_engine.ts";
import type { SpecParameter } from "./types.ts";

/** Gives a function that fills in one field's template, or throws an error that names the field. */
export function templateRenderer(
  declared: readonly SpecParameter[],
  values: Readonly<Record<string, string>>,
  source: Source,
): (template: string, path: FieldPath) => string {
  return (template, path) => {
    if (!/\{[{%#]/.test(template)) return template;
    let message = `renders to more than ${MAX_DOCUMENT_BYTES} characters`;
    try {
      const text = renderTemplate(template, values);
      if (text.length <= MAX_DOCUMENT_BYTES) return text;
    } catch (error) {
      message = explain(error, declared.map(({ name }) => name), values);
    }
    throw validationError([{ path, message }], source);
  };
}

/** The engine's report ends with the values of variables, so only its first line and the marked words are used. */
function explain(error: unknown, declared: readonly string[], values: Readonly<Record<string, string>>): string {
  if (error instanceof WebAssembly.RuntimeError || error instanceof RangeError) {
    return `the template needs more than ${MAX_MEMORY_MB} MB of memory, or is nested too deeply`;
  }
  const report = messageOf(error);
  const [, reason, line] = /^(.*?) \(in <string>:(\d+)\)/s.exec(report) ?? [];
  if (reason === undefined) return oneLine(report, 200);
  const where = `line ${line} of the template`;
  if (reason.includes("out of fuel")) return `${where}: it takes more than ${MAX_STEPS} steps`;
  const [, text = "", indent = "", marks = ""] = /^ *\d+ > (.*)\r?\n *i ( *)(\^+)/m.exec(report) ?? [];
  const marked = [...text].slice(indent.length, indent.length + marks.length).join("");
  if (!reason.includes("undefined value")) return `${where}: ${oneLine(reason, 200)}`;

  const words: string[] = text.match(/\w+/g) ?? [];
  const name = /^\w+$/.test(marked) && reason === "undefined value"
    ? marked
    : declared.find((name) => words.includes(name) && !Object.hasOwn(values, name));
  if (name === undefined) return `${where}: ${oneLine(text, 80)} uses an undefined value`;
  return declared.includes(name)
    ? `${where}: "${name}" has no value; pass --param ${name}=VALUE, give it a default, or test "${name} is defined"`
    : `${where}: "${name}" is not a declared parameter${didYouMean(name, declared)}`;
}
