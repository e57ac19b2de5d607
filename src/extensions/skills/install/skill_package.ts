import { posix } from "node:path";
import type { Warn } from "../../../base/warnings.ts";
import { parseJsonDocument } from "../../../config/documents/documents.ts";
import { parseWithSchema } from "../../../config/documents/validation.ts";
import { invalidInput } from "../../../core/errors.ts";
import * as z from "../../../libs/zod.ts";
import { decodeText } from "../../../os/files.ts";
import { isEnvFile } from "../../../policy/protected_paths.ts";
import { parseDefinition } from "../../definition_file.ts";
import type { FileTree, TreeFile } from "./file_tree.ts";

const LARGE_BYTES = 10 * 1024 * 1024;
const MAX_LINK_HOPS = 8;
const SKILL_FILE = /(^|\/)skill\.md$/i;
const KEY_FILE = /(^|\/)(id_(rsa|ecdsa|ed25519)|credentials(\.json)?|[^/]*\.(pem|key|p12|pfx))$/i;

/** A skill that has passed its checks. It has regular files only. */
export type SkillPackage = { name: string; version: string; files: Map<string, TreeFile> };

export function isSkillName(name: string): boolean {
  return name.length <= 64 && /^[\p{L}\p{N}]+(-[\p{L}\p{N}]+)*$/u.test(name);
}

export function normalisedName(name: string): string {
  return name.trim().toLowerCase().replace(/[\s_-]+/g, "-");
}

export function extractPackage(tree: FileTree, path: string | undefined, warn: Warn): SkillPackage {
  const skillFile = findSkillFile([...tree.entries.keys()], path);
  const prefix = skillFile.slice(0, -"SKILL.md".length);
  const files = new Map<string, TreeFile>();
  for (const name of tree.entries.keys()) {
    if (name.startsWith(prefix)) {
      files.set(name === skillFile ? "SKILL.md" : name.slice(prefix.length), resolveFile(tree, name));
    }
  }

  const text = decodeText(files.get("SKILL.md")!.bytes, "SKILL.md");
  const definition = parseDefinition(text, "SKILL.md", (problem) => {
    throw invalidInput(problem);
  });
  const missing = ["name", "description"].filter((key) => !definition.text(key));
  if (missing.length > 0) throw invalidInput(`SKILL.md: the front matter has no ${missing.join(" and no ")}`);
  const name = normalisedName(definition.text("name")!);
  if (!isSkillName(name)) {
    throw invalidInput(`SKILL.md: the name "${name}" may have only letters, digits and inner hyphens, 64 at most`);
  }
  if (name !== definition.text("name")) {
    const renamed = text.replace(/^(["']?name["']?[ \t]*:).*(\r?\n[ \t]+\S.*)*/im, `$1 ${name}`);
    files.set("SKILL.md", { bytes: new TextEncoder().encode(renamed), executable: false });
  }

  const bytes = [...files.values()].reduce((sum, file) => sum + file.bytes.length, 0);
  if (bytes > LARGE_BYTES) warn(`The skill is large: ${Math.round(bytes / 1024 / 1024)} MiB`);
  for (const file of files.keys()) if (KEY_FILE.test(file) || isEnvFile(file)) warn(`${file} may hold a secret`);
  return { name, version: readVersion(files.get("skill.json"), name), files };
}

/** Finds the SKILL.md at `path`. Without a path it takes the shallowest one, and throws if several are that shallow. */
function findSkillFile(names: readonly string[], path: string | undefined): string {
  const depth = (name: string) => name.split("/").length;
  const isAtPath = (name: string) => [name, name.replace(/^[^/]*\//, "")].some((it) => posix.dirname(it) === path);
  const found = names.filter((name) => SKILL_FILE.test(name) && (path === undefined || isAtPath(name)));
  const least = Math.min(...found.map(depth));
  const nearest = found.filter((name) => depth(name) === least);
  if (nearest.length === 1) return nearest[0]!;
  if (nearest.length === 0) throw invalidInput(`It has no SKILL.md${path === undefined ? "" : ` in ${path}`}`);
  const top = names[0]!.replace(/[^/]*$|(?<=\/).*/s, "");
  const shared = names.every((name) => name.startsWith(top)) ? top.length : 0;
  const folders = nearest.slice(0, 20).map((name) => posix.dirname(name.slice(shared)));
  throw invalidInput(`It holds ${nearest.length} skills; give the path of one: ${folders.join(", ")}`);
}

/** Resolves a link to a copy of its target, which must be a file of the same source. */
function resolveFile(tree: FileTree, name: string): TreeFile {
  for (let path = name, hops = 0; hops <= MAX_LINK_HOPS; hops++) {
    const entry = tree.entries.get(path);
    if (!entry) break;
    if ("bytes" in entry) {
      if (hops > 0) tree.reserve(entry.bytes.length);
      return entry;
    }
    path = posix.isAbsolute(entry.target) ? entry.target : posix.join(posix.dirname(path), entry.target);
  }
  throw invalidInput(`${name} is a link to something other than a file of the skill`);
}

function readVersion(manifest: TreeFile | undefined, name: string): string {
  if (!manifest) return "";
  const schema = z.object({ schema_version: z.literal(1), name: z.string(), version: z.optional(z.coerce.string()) });
  const document = parseJsonDocument(decodeText(manifest.bytes, "skill.json"), "skill.json");
  const found = parseWithSchema(schema, document, "skill.json");
  if (normalisedName(found.name) !== name) {
    throw invalidInput(`skill.json names "${found.name}", and SKILL.md "${name}"`);
  }
  return found.version ?? "";
}
