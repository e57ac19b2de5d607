import { messageOf } from "../../core/errors.ts";
import { readTemplateEngine } from "../../libs/assets.ts";
import { initSync, TemplateEngine } from "../../libs/templates.ts";
import { JINJA_FILTERS } from "./template_filters.ts";

export const MAX_STEPS = 1_000_000;
export const MAX_MEMORY_MB = 64;

const PAGES_PER_MB = 16;
const MEMORY_SECTION = 5;

/** The WebAssembly instance is shared by all templates, since loading it takes longer than rendering. */
let wasm: ReturnType<typeof initSync> | undefined;

/** Renders one template, with no access to files or to JavaScript. Exceeding a limit throws. */
export function renderTemplate(template: string, values: Readonly<Record<string, string>>): string {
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
