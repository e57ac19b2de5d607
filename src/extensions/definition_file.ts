import { extname } from "node:path";
import { isJsonObject, type Json, type JsonObject } from "../base/json.ts";
import { isWithin } from "../base/paths.ts";
import type { Warn } from "../base/warnings.ts";
import { splitFrontMatter } from "../config/documents/front_matter.ts";
import { invalidInput, messageOf } from "../core/errors.ts";
import { readText } from "../os/files.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { isEnvFile } from "../policy/protected_paths.ts";
import type { DefinitionLocation } from "./folders.ts";

const MAX_FILE_BYTES = 256 * 1024;

/** A Markdown file with front matter. Keys match in any letter case, with `-`, `_` or nothing between words. */
export type DefinitionFile = {
  body: string;
  value(key: string): Json | undefined;
  /** The value as trimmed text; undefined if it is absent or blank. */
  text(key: string): string | undefined;
};

/**
 * These files are opened outside the sandbox and shown to the model, so a symlink in a checkout or a plugin may only
 * lead to a file of the same type inside `boundary`.
 */
export function checkConfined(path: string, boundary: string): void {
  const real = existingRealPath(path);
  if (real === undefined) return;
  if (!isWithin(real, boundary)) throw invalidInput(`${path} is a link that leads out of ${boundary}`);
  if (isEnvFile(real) || extname(real).toLowerCase() !== extname(path).toLowerCase()) {
    throw invalidInput(`${path} is a link to a file of another type, ${real}`);
  }
}

/** A regular file's text, or undefined if nothing is there. */
export function readConfined(path: string, boundary: string | undefined): string | undefined {
  if (boundary !== undefined) checkConfined(path, boundary);
  return readText(path, MAX_FILE_BYTES);
}

export function parseDefinition(text: string, source: string, warn: Warn): DefinitionFile {
  const { attributes, body } = splitFrontMatter(text, source, warn);
  return createDefinition(attributes, body);
}

export function createDefinition(attributes: JsonObject, body: string): DefinitionFile {
  const fold = (key: string) => key.toLowerCase().replace(/[-_ ]/g, "");
  const values = new Map(Object.entries(attributes).map(([key, value]) => [fold(key), value ?? undefined]));
  const value = (key: string) => values.get(fold(key));
  return {
    body: body.trim(),
    value,
    text: (key) => attributeText(value(key)).trim() || undefined,
  };
}

/** Authors write `argument-hint: [file]` without quotes, which YAML parses as a list. */
function attributeText(value: Json | undefined): string {
  if (Array.isArray(value)) return `[${value.map(attributeText).join(", ")}]`;
  return isJsonObject(value) ? JSON.stringify(value) : String(value ?? "");
}

/** Reads each location with `read`. One that cannot be used is left out, with a warning. */
export function readEach<Place extends DefinitionLocation, T>(
  locations: readonly Place[],
  warn: Warn,
  read: (location: Place) => T | undefined,
): T[] {
  return locations.flatMap((location) => {
    try {
      return read(location) ?? [];
    } catch (error) {
      warn(`Skipped ${location.path}: ${messageOf(error).replace(`${location.path}: `, "")}`);
      return [];
    }
  });
}

/** Refuses a name that could not be typed after a slash or shown on one line. */
export function checkedName(name: string): string {
  if (name.length <= 128 && !/\p{C}/u.test(name)) return name;
  throw invalidInput("its name must be one line of at most 128 characters");
}
