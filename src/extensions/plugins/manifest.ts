import type { Json } from "../../base/json.ts";
import { didYouMean } from "../../base/text.ts";
import type { Warn } from "../../base/warnings.ts";
import { parseWithSchema } from "../../config/documents/validation.ts";
import * as z from "../../libs/zod.ts";

export const MANIFEST_FILES = ["plugin.json", ".claude-plugin/plugin.json"];

/** Claude Code's keys for features that we lack. Any other unknown key is metadata or a typo. */
const UNSUPPORTED_KEYS = [
  "outputStyles",
  "lspServers",
  "workflows",
  "experimental",
  "settings",
  "channels",
  "userConfig",
];

const text = z.optional(z.string());
const paths = z.union([z.string(), z.array(z.string())]);
const pathOrBlock = z.union([z.string(), z.record(z.string(), z.json())]);
const pathsOrBlocks = z.union([pathOrBlock, z.array(pathOrBlock)]);
const command = z.object({ source: text, content: text, description: text, argumentHint: text });

const manifestSchema = z.object({
  name: z.string().check(z.regex(/^[^\s\p{C}]{1,64}$/u, "must have 1 to 64 characters and no spaces")),
  version: z.optional(z.coerce.string()),
  description: text,
  skills: z.optional(paths),
  agents: z.optional(paths),
  commands: z.optional(z.union([paths, z.record(z.string(), z.union([z.string(), command]))])),
  hooks: z.optional(pathsOrBlocks),
  mcpServers: z.optional(pathsOrBlocks),
});

export type Manifest = z.infer<typeof manifestSchema>;

export function parseManifest(document: Json, source: string, warn: Warn): Manifest {
  const manifest = parseWithSchema(manifestSchema, document, source);
  const known = Object.keys(manifestSchema.shape);
  for (const key of Object.keys(document!).filter((key) => !known.includes(key))) {
    const hint = didYouMean(key, known);
    if (hint || UNSUPPORTED_KEYS.includes(key)) warn(`${source}: "${key}" has no effect${hint}`);
  }
  return manifest;
}
