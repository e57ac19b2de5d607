import { Buffer } from "node:buffer";
import { timingSafeEqual } from "node:crypto";
import { asObject, tryParseObject } from "../../base/json.ts";
import { GENESIS, sha256, signHash, unseal } from "./chain.ts";
import { isPythonHeader, numberedLines, refuseNewer } from "./read.ts";

const MAX_PROBLEMS = 20;

export type ChainCheck = {
  ok: boolean;
  /** False for a file of the Python Agentao, which fails without having been altered. */
  chained: boolean;
  lines: number;
  /** The hash of the last line. */
  head: string | null;
  /** The file ends with its footer, as it does unless the run was killed or the tail was cut. */
  complete: boolean;
  /** `unchecked` means that the file has HMACs and no key was given. */
  hmac: "checked" | "unchecked" | "none";
  /** The first 20 problems. */
  problems: { line: number; message: string }[];
};

/** Checks each line's hash and its link to the one before; with a key, each HMAC; with a head, the file's end. */
export function verifyReplay(path: string, expected: { head?: string; key?: string } = {}): ChainCheck {
  const result: ChainCheck = {
    ok: true,
    chained: true,
    lines: 0,
    head: null,
    complete: false,
    hmac: "none",
    problems: [],
  };
  let previousHash: string | undefined = GENESIS;
  let lastLine = 0;

  function fail(message: string): ChainCheck {
    result.ok = false;
    if (result.problems.length < MAX_PROBLEMS) result.problems.push({ line: lastLine, message });
    return result;
  }

  for (const { text, lineNumber } of numberedLines(path)) {
    lastLine = lineNumber;
    const sealed = unseal(text);
    const line = tryParseObject(text);
    if (++result.lines === 1 && line?.kind === "replay_header") {
      const payload = asObject(line.payload);
      // An edited header is reported as tampering, even if the edit raised its version.
      if (!sealed || sha256(sealed.body) === sealed.hash) refuseNewer(path, payload);
      if (!sealed && isPythonHeader(payload)) {
        result.chained = false;
        return fail(`format version ${payload.schema_version} has no hash chain, so nothing can be verified`);
      }
      if (payload.signed === true) result.hmac = expected.key ? "checked" : "unchecked";
    }

    if (!sealed || !line) fail(line ? "the line has no hash" : "the line is not a whole JSON object");
    else if (sha256(sealed.body) !== sealed.hash) fail("the line was edited: its hash does not fit");
    else if (previousHash !== undefined && line.prev_hash !== previousHash) {
      fail("the line does not follow the one before it: a line was dropped, added, moved or rewritten");
    } else if (!sealed.hmac) {
      // With a key, every line needs an HMAC even if the header says unsigned, since a forger could rewrite that too.
      if (expected.key || result.hmac !== "none") fail("the line has no HMAC");
    } else if (expected.key && !sameText(sealed.hmac, signHash(sealed.hash, expected.key))) {
      fail("the HMAC does not fit: the line was forged, or the key is another");
    }
    previousHash = sealed?.hash;
    result.head = sealed?.hash ?? null;
    result.complete = line?.kind === "replay_footer";
  }

  if (result.lines === 0) return fail("the file is empty");
  if (expected.head !== undefined && expected.head.toLowerCase() !== result.head) {
    return fail("the last line is not the given head: the tail was cut, or the file was rewritten");
  }
  return result;
}

function sameText(a: string, b: string): boolean {
  return timingSafeEqual(Buffer.from(a), Buffer.from(b));
}
