// A task's name is also its folder's name. It comes from the spec's path and the row's values, never from their order.
import { basename, extname } from "node:path";
import { sha256 } from "../../base/hash.ts";

const MAX_PART_CHARS = 40;
const HASH_CHARS = 8;

/** Each spec's name: its file's, with a hash of the path where two files would get the same. */
export function specNames(paths: readonly string[]): Promise<string[]> {
  const baseSlug = (path: string) => slug(basename(path, extname(path))) || "task";
  const byName = Map.groupBy(paths, baseSlug);
  return Promise.all(
    paths.map(async (path) =>
      byName.get(baseSlug(path))!.length > 1 ? `${baseSlug(path)}-${await hash(path)}` : baseSlug(path)
    ),
  );
}

/** The values make the name readable. The hash tells apart rows whose values give the same slug. */
export async function rowName(specName: string, values: Readonly<Record<string, string>>): Promise<string> {
  const sorted = Object.entries(values).sort(([a], [b]) => a < b ? -1 : 1);
  const readable = slug(sorted.map(([, value]) => value).join("-"));
  return [specName, readable, await hash(JSON.stringify(sorted))].filter(Boolean).join("-");
}

/** Lower case, since some file systems ignore it; no dot, so that it is never the name of one of our own files. */
function slug(text: string): string {
  const plain = text.slice(0, 1_000).normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return plain.replace(/[^a-z0-9_]+/g, "-").slice(0, MAX_PART_CHARS).replace(/^-|-$/g, "");
}

async function hash(text: string): Promise<string> {
  return (await sha256(text)).slice(0, HASH_CHARS);
}
