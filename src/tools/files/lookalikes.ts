// Names that look the same but are not, as when macOS puts a narrow no-break space into the name of a screenshot.
// Such a file is offered and never opened unasked, because policy and hooks have judged the name as it was typed.
import { basename, dirname, join } from "node:path";
import type { ToolContext } from "../../core/tool.ts";
import { shownPath } from "../output.ts";
import { foldTypography } from "./typography.ts";

/** The error for a file that does not exist. */
export async function notFound(name: string, context: ToolContext): Promise<Error> {
  const fold = (text: string) => foldTypography(text).trim().toLowerCase();
  const similar = await respell(context.resolvePath(name), fold, context);
  const exists = similar !== undefined && await context.files.stat(similar).catch(() => undefined);
  const advice = exists ? `Did you mean ${spelledOut(similar, context)}?` : "Use glob to find it by name.";
  return new Error(`File not found: ${name}. ${advice}`);
}

/** Refuses to create a file, or a folder for it, beside one whose name looks the same. */
export async function assertNoTwin(name: string, context: ToolContext): Promise<void> {
  // Listing the folder for every new file would make writing many of them quadratic.
  const typed = shownPath(context.resolvePath(name), context);
  if (!/[ '"]/.test(typed) && foldTypography(typed) === typed && typed.normalize("NFD") === typed) return;
  const twin = await respell(context.resolvePath(name), foldTypography, context);
  if (twin === undefined) return;
  throw new Error(`${name} was not created, as a name that looks the same exists. Use ${spelledOut(twin, context)}.`);
}

/** The path with each missing name replaced by an existing one that folds to the same. Undefined if there is none. */
async function respell(
  path: string,
  fold: (name: string) => string,
  context: ToolContext,
): Promise<string | undefined> {
  const { files } = context;
  async function existingSpelling(path: string): Promise<string> {
    if (dirname(path) === path || await files.stat(path)) return path;
    const [folder, name] = [await existingSpelling(dirname(path)), basename(path)];
    const names = (await files.listDir(folder).catch(() => [])).map((entry) => entry.name);
    return join(folder, names.includes(name) ? name : names.find((other) => fold(other) === fold(name)) ?? name);
  }
  const found = await existingSpelling(path).catch(() => path);
  return found !== path && context.mayRead(await files.realPath(found)) ? found : undefined;
}

/** A path as a JSON string, with escapes for the characters that cannot be told by their looks. */
function spelledOut(path: string, context: ToolContext): string {
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(shownPath(path, context)).replace(
    /[^\0-\x7f]/gu,
    (character) =>
      /\p{L}/u.test(character) && foldTypography(character) === character
        ? character
        : character.split("").map(escape).join(""),
  );
}
