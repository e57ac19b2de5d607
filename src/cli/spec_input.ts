import { dirname, resolve } from "node:path";
import { invalidInput, messageOf } from "../core/errors.ts";
import { readText } from "../os/files.ts";
import type { SpecInput } from "../run/spec/load.ts";
import { readToEnd } from "./stdin.ts";

/** A spec file, which may also be a pipe, as with `--spec <(...)`. */
export async function readSpecFile(name: string, processDirectory: string): Promise<SpecInput["source"]> {
  const path = resolve(processDirectory, name);
  try {
    if (!Deno.statSync(path).isFifo) return { text: readText(path) ?? "", name, folder: dirname(path) };
    using pipe = await Deno.open(path);
    return { text: await readToEnd(pipe, name), name, folder: processDirectory };
  } catch (cause) {
    if (cause instanceof Deno.errors.NotFound) throw invalidInput(`The spec ${path} does not exist`);
    throw invalidInput(messageOf(cause), { cause });
  }
}

/** The values of `--param KEY=VALUE`. */
export function parseParameters(pairs: readonly string[] = []): Record<string, string> {
  const parameters = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value] = /^([A-Za-z_]\w*)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) {
      throw invalidInput(`--param needs NAME=VALUE, where NAME is an identifier, not "${pair.split("=")[0]}"`);
    }
    if (parameters.has(name)) throw invalidInput(`--param ${name} is given twice`);
    parameters.set(name, value!);
  }
  return Object.fromEntries(parameters);
}
