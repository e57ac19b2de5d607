import { basename, dirname, join } from "node:path";
import { isBinary } from "../../base/encoding.ts";
import { messageOf } from "../../core/errors.ts";
import type { FileChange, ToolContext } from "../../core/tool.ts";
import { type EditPreview, previewEdit, snippetOf, snippetsOf } from "../files/change.ts";
import { type Document, documentOf } from "../files/document.ts";
import type { Edit } from "../files/edit.ts";
import { assertNoTwin, notFound } from "../files/lookalikes.ts";
import { explainMissingText } from "../files/nearest.ts";
import { assertRealEdit } from "../files/placeholders.ts";
import { syntaxWarning } from "../files/syntax.ts";
import { encodeContent } from "../files/write.ts";
import { shownPath } from "../output.ts";
import { newLinesOf, oldLinesOf, parseEnvelope, type Section } from "./envelope.ts";
import { applyHunks } from "./hunks.ts";
import { HunkError } from "./placing.ts";
import type { PatchArguments } from "./tool.ts";
import { Transaction } from "./transaction.ts";

/** A patch of more files than this gets no snippets, which would make its result long. */
const MAX_SNIPPETS = 3;

type Planning = { transaction: Transaction; context: ToolContext; literal?: boolean };
type Planned = { summary: string; snippet?: string; warning?: string; preview?: EditPreview };
type SectionOf<Kind> = Extract<Section, { kind: Kind }>;

export async function planPatch({ input, literal }: PatchArguments, context: ToolContext): Promise<Edit> {
  const transaction = new Transaction(context.files);
  const planned: Planned[] = [];
  for (const section of parseEnvelope(input)) {
    try {
      planned.push(await planSection(section, { transaction, context, literal }));
    } catch (error) {
      context.signal.throwIfAborted();
      throw new Error(`The patch was not applied, and no file was changed. ${messageOf(error)}`);
    }
  }
  const lines = planned.flatMap(({ summary, snippet }) => [summary, planned.length <= MAX_SNIPPETS && snippet]);
  return {
    write: () => transaction.commit(),
    report: ["Applied the patch.", ...lines, ...planned.map(({ warning }) => warning)].filter(Boolean).join("\n"),
    ...previewsOf(planned),
  };
}

function previewsOf(planned: readonly Planned[]): Pick<Edit, "preview" | "previews"> {
  const previews = planned.flatMap(({ preview }) => preview ?? []);
  // Nobody should approve all the files on the strength of some.
  if (previews.length < planned.length) return {};
  const isOneEdit = previews.length === 1 && !previews[0]!.change.movedFrom && !previews[0]!.change.isDeleted;
  return isOneEdit ? { preview: previews[0] } : { previews };
}

function marked(preview: EditPreview, marks: Pick<FileChange, "movedFrom" | "isDeleted">): EditPreview {
  return { ...preview, change: { ...preview.change, ...marks } };
}

async function planSection(section: Section, planning: Planning): Promise<Planned> {
  const { transaction, context } = planning;
  const name = section.path;
  const path = await context.files.realPath(context.resolvePath(name));
  const bytes = await transaction.read(path, name);
  if (section.kind === "add") return await planAddition(section, path, bytes, planning);
  if (!bytes) throw await notFound(name, context);
  if (section.kind === "update") return await planUpdate(section, path, documentOf(bytes), planning);
  await assertNoSymlink(name, path, context);
  transaction.remove(path, name);
  const old = documentOf(bytes);
  const shown = context.mayRead(path) && !isBinary(old.head.units) ? textOf(old) : "";
  const preview = marked(previewEdit(shownPath(path, context), shown, ""), { isDeleted: true });
  return { summary: `Deleted ${name}`, preview };
}

async function planAddition(
  { path: name, content }: SectionOf<"add">,
  path: string,
  existing: Uint8Array | undefined,
  { transaction, context, literal }: Planning,
): Promise<Planned> {
  if (!existing) await assertNoTwin(name, context);
  const old = documentOf(existing ?? new Uint8Array());
  const { bytes, text } = await encodeContent({ file_path: name, content, literal }, old, existing?.length ?? 0);
  await transaction.write(path, name, bytes);
  const summary = existing ? `Overwrote ${name}, which had ${existing.length} bytes` : `Added ${name}`;
  if (existing && (!context.mayRead(path) || isBinary(old.head.units))) return { summary };
  const before = existing ? textOf(old) : null;
  const preview = previewEdit(shownPath(path, context), before, text);
  return { summary, preview, warning: await syntaxWarning(name, before, text) };
}

async function planUpdate(
  section: SectionOf<"update">,
  path: string,
  old: Document,
  planning: Planning,
): Promise<Planned> {
  const { transaction, context } = planning;
  const { path: name, moveTo = name, hunks } = section;
  // A move would carry the contents to where they can be read, and even a failed hunk tells something about them.
  if (!context.mayRead(path)) throw new Error(`${name} may not be read, so it cannot be edited or moved.`);
  const patched = hunks.length > 0 ? await patchDocument(section, old, planning) : undefined;

  const target = section.moveTo ? await context.files.realPath(context.resolvePath(moveTo)) : path;
  const moves = target !== path;
  if (moves) {
    await assertNoSymlink(name, path, context);
    if (await transaction.read(target, moveTo)) throw new Error(`${name} cannot be moved to ${moveTo}, which exists.`);
    await transaction.move(path, target, name);
  }
  const summary = moves ? `Moved ${name} to ${moveTo}` : `Updated ${name}`;
  const previewOf = (before: string, after: string) =>
    marked(
      previewEdit(shownPath(target, context), before, after),
      moves ? { movedFrom: shownPath(path, context) } : {},
    );
  if (!patched) return { summary, preview: previewOf("", "") };

  const { bytes, places } = patched;
  await transaction.write(target, moveTo, bytes);
  const [before, after] = [textOf(old), old.codec.decode(bytes.subarray(old.head.offset))];
  const warning = await syntaxWarning(moveTo, before, after);
  const snippet = places.length > 1 && after !== "" ? snippetsOf(after, places) : snippetOf(before, after);
  return { summary, snippet, warning, preview: previewOf(before, after) };
}

async function patchDocument(
  { path: name, hunks }: SectionOf<"update">,
  old: Document,
  { context, literal }: Planning,
) {
  if (isBinary(old.head.units)) throw new Error(`${name} is a binary file, which a patch cannot edit.`);
  for (const hunk of literal ? [] : hunks) assertRealEdit(name, oldLinesOf(hunk), newLinesOf(hunk));
  try {
    return await applyHunks(old, hunks);
  } catch (error) {
    if (!(error instanceof HunkError)) throw error;
    const advice = error.missing ? ` ${await explainMissingText(old, error.missing.join("\n"), context)}` : "";
    throw new Error(`Hunk ${error.number} of ${name} failed: ${error.message}.${advice}`);
  }
}

/** Policy has judged where a symlink leads, and not the link, which is what a move or a deletion would mean. */
async function assertNoSymlink(name: string, realPath: string, { files, resolvePath }: ToolContext): Promise<void> {
  const path = resolvePath(name);
  const entry = join(await files.realPath(dirname(path)), basename(path));
  if (entry.toLowerCase() === realPath.toLowerCase()) return;
  throw new Error(`${name} is a symlink, which a patch cannot move or delete. Use a command.`);
}

function textOf({ codec, head }: Document): string {
  return codec.decode(head.bytes);
}
