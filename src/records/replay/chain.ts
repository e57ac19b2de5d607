import { createHash, createHmac } from "node:crypto";

/** The `prev_hash` of a file's first line. */
export const GENESIS = "genesis";

const SEAL = /^,"hash":"([0-9a-f]{64})"(?:,"chain_hmac":"([0-9a-f]{64})")?\}$/;

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

export function signHash(hash: string, key: string): string {
  return createHmac("sha256", key).update(hash).digest("hex");
}

/**
 * Adds `hash`, and with a key `chain_hmac`, as the last members of a JSON object. The hash is of the text itself and
 * not of a parsed form, so it also covers what parsers disagree on, such as a repeated key.
 */
export function seal(body: string, key: string | undefined): { line: string; hash: string } {
  const hash = sha256(body);
  const signature = key ? `,"chain_hmac":"${signHash(hash, key)}"` : "";
  return { line: `${body.slice(0, -1)},"hash":"${hash}"${signature}}`, hash };
}

/** The reverse of `seal`, or undefined for a line that does not end with a hash. */
export function unseal(line: string): { body: string; hash: string; hmac?: string } | undefined {
  const start = line.lastIndexOf(',"hash":"');
  const [, hash, hmac] = SEAL.exec(line.slice(start)) ?? [];
  return hash ? { body: `${line.slice(0, start)}}`, hash, hmac } : undefined;
}
