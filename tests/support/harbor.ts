import assert from "node:assert/strict";
import { unlessFailing } from "../../src/os/files.ts";
import { finished, root } from "./program.ts";

/** Where `.ci/run` installs Harbor. */
export const harborBin = `${root}.tools/harbor/bin`;

export const lacksHarbor = !unlessFailing(() => Deno.statSync(`${harborBin}/harbor`));

const VALIDATE = `
import sys
from harbor.models.trajectories import Trajectory
for line in sys.stdin:
    Trajectory.model_validate_json(line)
    print("valid")`;

/** Fails unless Harbor's own models accept each of these JSON documents. */
export async function assertValidTrajectories(documents) {
  const options = {
    args: ["-c", VALIDATE],
    env: { HARBOR_TELEMETRY: "0" },
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  };
  const child = new Deno.Command(`${harborBin}/python`, options).spawn();
  const lines = documents.map((text) => `${text.replaceAll("\n", " ")}\n`);
  const [{ stdout, stderr }] = await Promise.all([
    finished(child),
    new Blob(lines).stream().pipeTo(child.stdin).catch(() => {}),
  ]);
  assert.equal(stdout, "valid\n".repeat(documents.length), stderr);
}
