import { findProgram, SYSTEM_PATH } from "./process.ts";

/** The program that gives a child its own session without a fork of our whole process. See `Launch.setsid`. */
export function findSetsid(): string | undefined {
  return Deno.build.os === "linux" ? findProgram("setsid", SYSTEM_PATH) : undefined;
}
