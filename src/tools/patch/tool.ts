import { isAbsolute } from "node:path";
import type { JsonObject } from "../../base/json.ts";
import { defineTool } from "../../core/define_tool.ts";
import type { CallPart, Tool } from "../../core/tool.ts";
import * as z from "../../libs/zod.ts";
import { editingTool } from "../files/edit.ts";
import { BEGIN_PATCH, newLinesOf, oldLinesOf, parseEnvelope, type Section } from "./envelope.ts";

const NAME = "apply_patch";
const GPT_MODEL = /(?:^|[/:._-])(?:gpt-?(?:[4-9]|oss)|codex|o[34](?:-|$))/i;
/** A command that is one here-document for `apply_patch`, perhaps after a `cd`. */
const HERE_DOCUMENT =
  /^(?:cd +(?<quote>["']?)(?<folder>[^\n"'$`;&|]+?)\k<quote> *&&\s*)?apply_?patch *<<-? *["'\\]?(?<end>\w+)["']? *\r?\n(?<patch>[^]*)\n\k<end>$/;

const parameters = z.object({ input: z.string(), literal: z.optional(z.boolean()) });
export type PatchArguments = z.infer<typeof parameters>;

/** `writeFile` and `replace` are the tools whose rules, guards and hooks apply to each file of a patch. */
export function patchTool(writeFile: Tool, replace: Tool): Tool {
  function partsOf(section: Section): CallPart[] {
    const write = (file_path: string, content: string) => ({ tool: writeFile, args: { file_path, content } });
    if (section.kind !== "update") return [write(section.path, section.kind === "add" ? section.content : "")];
    const { path, moveTo, hunks } = section;
    const [old_text, new_text] = [oldLinesOf(...hunks).join("\n"), newLinesOf(...hunks).join("\n")];
    const edit = { tool: replace, args: { file_path: path, old_text, new_text } };
    return moveTo ? [edit, write(moveTo, new_text)] : [edit];
  }
  const parts = ({ input }: PatchArguments) => parseEnvelope(input).flatMap(partsOf);

  return defineTool({
    name: NAME,
    description: "Add, update, move or delete files with a *** Begin Patch envelope. All or nothing.",
    parameters,
    ...editingTool<PatchArguments>(async () => (await import("./plan.ts")).planPatch),
    effects: (args) => parts(args).flatMap((part) => part.tool.effects?.(part.args) ?? []),
    parts,
    needs: [writeFile, replace],
    suitsModel: (model) => GPT_MODEL.test(model),
    recognize: recognizePatch,
  });
}

/** Finds the patch in a call that sends it bare, under the name `patch`, or through the shell. */
function recognizePatch(name: string, given: JsonObject | string): JsonObject | undefined {
  if (typeof given === "string") {
    return name === NAME && given.trimStart().startsWith(BEGIN_PATCH) ? { input: given } : undefined;
  }
  const { input, patch, command, working_directory } = given;
  if (name === NAME) return input === undefined && typeof patch === "string" ? { input: patch } : undefined;
  if (name !== "run_shell_command" || typeof command !== "string") return undefined;
  const found = HERE_DOCUMENT.exec(command.trim())?.groups;
  return found && { input: fromFolder(fromFolder(found.patch!, found.folder), working_directory) };
}

/** Makes the patch's relative paths start at this folder. */
function fromFolder(patch: string, folder: unknown): string {
  if (typeof folder !== "string" || folder === "") return patch;
  return patch.replace(
    /(?<=(?:^|\n)\*\*\* (?:\w+ File|Move to): *)\S.*/gi,
    (path) => isAbsolute(path) || path.startsWith("~/") ? path : `${folder}/${path}`,
  );
}
