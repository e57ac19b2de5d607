import * as z from "../libs/zod.ts";

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A timer's delay overflows after 2^31 ms, just under 25 days, and the timer then fires at once. */
const MAX_MS = 24 * UNIT_MS.d;

/** The milliseconds in `90s`, `1h30m`, `10 min` or a bare number of seconds; undefined for anything else. */
export function parseDurationMs(duration: string | number): number | undefined {
  const text = String(duration).toLowerCase().trim().replace(/^[\d.]+$/, "$&s");
  let total = 0;
  const rest = text.replace(
    /(\d+(?:\.\d+)?) ?(?:(ms)|(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?) ?/gy,
    (_part, count: string, ...units: (keyof typeof UNIT_MS | undefined)[]) => {
      total += Number(count) * UNIT_MS[units.find(Boolean)!];
      return "";
    },
  );
  return rest === "" && total >= 1 && total <= MAX_MS ? Math.round(total) : undefined;
}

/** Checks a duration and leaves it as it was written. */
export function durationSchema(): z.ZodMiniType<string | number> {
  return z.union([z.string(), z.number()]).check(z.refine((duration) => parseDurationMs(duration) !== undefined, {
    error: "expected a duration such as 90s, 10m or 1h30m, of at most 24d",
  }));
}
