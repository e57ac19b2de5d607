import type { MemoryRequest, MemoryStores } from "./api.ts";
import type { MemoryScope, MemoryType } from "./store.ts";

/** In the order in which a tag decides a memory's type. */
export const MEMORY_TYPES = [
  "preference",
  "workflow",
  "decision",
  "constraint",
  "profile",
  "project_fact",
  "note",
] as const satisfies MemoryType[];

const PERSONAL_TAGS = ["user", "preference", "profile", "personal"];

export function scopeFor({ key, tags = [], scope }: MemoryRequest, stores: MemoryStores): MemoryScope {
  if (stores.user === undefined) return "project";
  const isPersonal = /^\s*user[\s_-]/i.test(key) ||
    tags.some((tag) => PERSONAL_TAGS.includes(tag.trim().toLowerCase()));
  return scope ?? (isPersonal ? "user" : "project");
}

export function typeFor({ tags = [], type }: MemoryRequest): MemoryType {
  return type ?? MEMORY_TYPES.find((name) => tags.some((tag) => tag.trim().toLowerCase() === name)) ?? "note";
}
