// Reads what a run left in its `--out` folder. The job that wrote it ran a model, so nothing in it is trusted.
import { join } from "node:path";
import { sha256 } from "../../base/hash.ts";
import { tryParseJson } from "../../base/json.ts";
import { invalidInput } from "../../core/errors.ts";
import * as z from "../../libs/zod.ts";
import { lstatIfPresent, readBytes } from "../../os/files.ts";
import { SHORTEST_SECRET } from "../../policy/secrets/redactor.ts";
import type { Envelope } from "../../run/envelope.ts";
import { RESULT_FILES } from "../../run/out/layout.ts";
import { resultSchema } from "../../run/schemas/result.ts";

const MAX_RESULT_BYTES = 32 * 1024 * 1024;
const MAX_PATCH_BYTES = 256 * 1024 * 1024;

export type RunFolder = {
  result: Envelope;
  /** The commit that the run began at. Whoever builds on it has to check that it belongs to the target branch. */
  base?: string;
  /** The patch, if it is the one that the result records. */
  readPatch(): Promise<Uint8Array>;
};

export function openRunFolder(folder: string, token: string): RunFolder {
  function read(name: string, maxBytes: number): Uint8Array {
    const path = join(folder, name);
    if (lstatIfPresent(path)?.isSymlink) throw invalidInput(`${path} is a symlink, which no run writes`);
    const bytes = readBytes(path, maxBytes);
    if (!bytes) throw invalidInput(`${path} does not exist: name the folder that "agentao run --out" wrote`);
    if (token.length >= SHORTEST_SECRET && new TextDecoder().decode(bytes).includes(token)) {
      throw invalidInput(`${path} holds the forge's token: revoke it, and keep the new one out of the model's job`);
    }
    return bytes;
  }

  const json = tryParseJson(new TextDecoder().decode(read(RESULT_FILES.result, MAX_RESULT_BYTES)));
  const result = parsePart(resultSchema, json, "a run's result");
  const { proof } = result;
  const recorded = proof ? { ...proof, sha256: proof.patch_sha256 } : result.patch;
  if (recorded?.base !== undefined && !/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(recorded.base)) {
    throw invalidInput("The base in result.json is not the id of a commit");
  }
  return {
    result,
    base: recorded?.base,
    async readPatch() {
      if (!recorded) throw invalidInput('result.json records no patch: name a folder that "agentao run --out" wrote');
      const patch = read(RESULT_FILES.patch, MAX_PATCH_BYTES);
      if (await sha256(patch) !== recorded.sha256) {
        throw invalidInput("changes.patch is not the patch that result.json records: run the task again");
      }
      return patch;
    },
  };
}

/** Checks result.json, or a part of it. `what` names what it should be. */
export function parsePart<T>(schema: z.ZodMiniType<T>, value: unknown, what: string): T {
  const { data, error } = z.safeParse(schema, value);
  if (!error) return data;
  const place = error.issues[0]?.path.join(".");
  throw invalidInput(`result.json does not hold ${what}${place ? `: ${place} is missing or wrong` : ""}`);
}

export function requireSuccess({ status, error }: Envelope): void {
  if (status === "ok" && !error) return;
  throw new Error(`The run failed${error ? ` (${error.type})` : ""}, so only --as comment can publish it`);
}
