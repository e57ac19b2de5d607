// All that we post starts with a hidden marker, by which a later run finds it again.
import type { Comment, User } from "./forge.ts";

export type MarkerKind = "pull-request" | "comment" | "review" | "finding";

export function marker(kind: MarkerKind, key: string): string {
  return `<!-- agentao:1 ${kind} ${encodeURIComponent(key).replaceAll("--", "-%2D")} -->`;
}

export function markerOf(body: string): string | undefined {
  return /^<!-- agentao:1 \S+ \S* -->/.exec(body)?.[0];
}

/** Anybody can type a marker, so it counts only in a comment from the token's own account. */
export function ownMarkerOf({ author, body }: Pick<Comment, "author" | "body">, viewer: User): string | undefined {
  return author.login === viewer.login ? markerOf(body) : undefined;
}
