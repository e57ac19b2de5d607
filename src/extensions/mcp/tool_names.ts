import { createHash } from "node:crypto";

/** The longest name that every provider takes. */
const MAX_NAME_CHARS = 64;
const HASH_CHARS = 8;

/** A tool that needs a name. `ours` marks one that we add for the server, such as `read_resource`. */
export type NameClaim = { server: string; tool: string; ours?: boolean };

/**
 * Names tools `mcp_<server>_<tool>`. A name that is too long, or that a tool of higher precedence has taken, ends in a
 * hash of the real names instead. The result does not depend on the order of the claims.
 */
export function toolNames(claims: readonly NameClaim[]): string[] {
  const names: string[] = [];
  const taken = new Set<string>();
  const byPrecedence = [...claims.entries()].sort(([, first], [, second]) => comparePrecedence(first, second));
  for (const [index, claim] of byPrecedence) {
    const plain = sanitize(`mcp_${claim.server}_${claim.tool}`);
    let name = plain;
    for (let salt = 0; name.length > MAX_NAME_CHARS || taken.has(name); salt++) {
      const hash = createHash("sha256").update(claimKey(claim) + (salt || "")).digest("hex").slice(0, HASH_CHARS);
      name = `${plain.slice(0, MAX_NAME_CHARS - HASH_CHARS - 1)}_${hash}`;
    }
    taken.add(name);
    names[index] = name;
  }
  return names;
}

function claimKey({ server, tool, ours = false }: NameClaim): string {
  return JSON.stringify([server, tool, ours]);
}

function sanitize(name: string): string {
  return name.replace(/[^A-Za-z0-9_]/gu, "_");
}

/** The longer server name comes first, so that server `a` cannot take a name, and its rules, from server `a_b`. */
function comparePrecedence(first: NameClaim, second: NameClaim): number {
  const isAltered = (claim: NameClaim) => Number(sanitize(claim.tool) !== claim.tool);
  return second.server.length - first.server.length || Number(!!first.ours) - Number(!!second.ours) ||
    isAltered(first) - isAltered(second) || (claimKey(first) < claimKey(second) ? -1 : 1);
}
