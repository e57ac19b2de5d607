import { didYouMean, oneLine } from "../../base/text.ts";
import { type FieldPath, type Source, validationError } from "../../config/documents/validation.ts";
import { messageOf } from "../../core/errors.ts";
import { readTemplateEngine } from "../../libs/assets.ts";
import { initSync, TemplateEngine } from "../../libs/templates.ts";
import { MAX_DOCUMENT_BYTES } from "../../os/files.ts";
import { JINJA_FILTERS } from "./template_filters.ts";
import type { SpecParameter } from "./types.ts";

const MAX_STEPS = 1_000_000;
const MAX_MEMORY_MB = 64;

const PAGES_PER_MB = 16;
const MEMORY_SECTION = 5;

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

/** The WebAssembly instance is shared by all templates, since loading it takes longer than rendering. */
let wasm: ReturnType<typeof initSync> | undefined;

/** Renders one template, with no access to files or to JavaScript. Exceeding a limit throws. */
function renderTemplate(template: string, values: Readonly<Record<string, string>>): string {
  wasm ??= initSync({ module: withMemoryLimit(readTemplateEngine()) });
  const moveStackPointer = wasm.__wbindgen_add_to_stack_pointer;
  const stackStart = moveStackPointer(0);
  const engine = new TemplateEngine();
  engine.undefinedBehavior = "strict";
  engine.keepTrailingNewline = true;
  engine.debug = true;
  engine.fuel = MAX_STEPS;
  engine.enablePyCompat();
  // An exception in a filter would crash the engine, so its fault is kept until the end.
  let fault: Error | undefined;
  for (const [name, filter] of Object.entries(JINJA_FILTERS)) {
    engine.addFilter(name, (value: unknown, ...args: unknown[]) => {
      if (value === undefined) fault ??= new Error(`the filter ${name} was given a variable that has no value`);
      try {
        return filter(String(value), args, value);
      } catch (error) {
        fault ??= new Error(`the filter ${name} failed: ${messageOf(error)}`);
        return "";
      }
    });
  }
  try {
    const text = engine.renderStr(template, values);
    engine.free();
    if (fault) throw fault;
    return text;
  } finally {
    // A trap leaves the module's stack where it was, and the process has only this one instance.
    moveStackPointer(stackStart - moveStackPointer(0));
  }
}

/**
 * Patches a maximum into the WebAssembly memory section. Fuel only counts steps, and forty can double a string to 4 GB.
 */
function withMemoryLimit(module: Uint8Array): Uint8Array<ArrayBuffer> {
  let offset = 8;
  function readNumber(): number {
    const byte = module[offset++]!;
    return byte < 0x80 ? byte : (byte & 0x7f) + 0x80 * readNumber();
  }
  while (module[offset] !== MEMORY_SECTION) {
    offset++;
    const size = readNumber();
    offset += size;
  }
  const start = offset++;
  const size = readNumber();
  const end = offset + size;
  const [count, _hasMaximum, minimum] = [readNumber(), readNumber(), readNumber()];
  const inTwoBytes = (pages: number) => [0x80 | pages & 0x7f, pages >> 7];
  const body = [count, 1, ...inTwoBytes(minimum), ...inTwoBytes(MAX_MEMORY_MB * PAGES_PER_MB)];
  const section = [MEMORY_SECTION, body.length, ...body];
  const limited = new Uint8Array(start + section.length + module.length - end);
  limited.set(module.subarray(0, start));
  limited.set(section, start);
  limited.set(module.subarray(end), start + section.length);
  return limited;
}
