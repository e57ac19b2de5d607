// The `candidates` field: its schema, what flags do to it, and its resolved form.
import { count, name, pricingSchema } from "../../config/schemas.ts";
import { invalidInput } from "../../core/errors.ts";
import * as z from "../../libs/zod.ts";
import type { CandidateModel, ResolvedSpec, SpecCandidates, SpecOverrides } from "./types.ts";

const MAX_TRIES = 64;
const TOO_MANY = `allows at most ${MAX_TRIES} tries`;

export function candidatesSchema(): z.ZodMiniType<SpecCandidates> {
  const model = z.union([name(), z.partial(z.strictObject({ model: name(), pricing: pricingSchema() }))]);
  return z.partial(z.strictObject({
    count: count(1).check(z.maximum(MAX_TRIES, TOO_MANY)),
    models: z.array(model).check(z.minLength(1, "must name at least one model"), z.maxLength(MAX_TRIES, TOO_MANY)),
    parallel: count(1),
    pick: z.enum(["first", "smallest"]),
  }));
}

export function resolveCandidates(written: SpecCandidates): NonNullable<ResolvedSpec["candidates"]> {
  const { parallel = 1, pick = "first" } = written;
  const tries = modelsOfTries(written);
  return { tries, parallel: Math.min(parallel, tries.length), pick };
}

/** `--escalate` takes the last of the tries that `--candidates` counts, or else comes after those of the spec. */
export function withCandidateFlags(
  written: SpecCandidates = {},
  { count, escalate }: NonNullable<SpecOverrides["candidates"]>,
): SpecCandidates {
  if (escalate === undefined || (count !== undefined && count > MAX_TRIES)) return { ...written, count };
  if (count !== undefined && count < 2) {
    throw invalidInput("--escalate takes the last of the tries, so --candidates must be at least 2");
  }
  const models = [...modelsOfTries({ ...written, count: count ? count - 1 : written.count }), escalate];
  return { ...written, count: models.length, models };
}

function modelsOfTries({ models = [{}], count = models.length }: SpecCandidates): CandidateModel[] {
  return Array.from({ length: count }, (_, index) => {
    const entry = models[index] ?? models.at(-1)!;
    return typeof entry === "string" ? { model: entry } : entry;
  });
}
