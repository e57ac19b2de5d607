import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Envelope, Spec } from "../../../mod.ts";
import { writeFiles } from "../../files.ts";
import { root } from "../../shell.ts";
import type { Place } from "../bench.ts";
import { measure, type Measured } from "../measure.ts";
import { promptOverAcp } from "./acp_client.ts";

export type Tools = { binary: string; ripgrep: string; denoCache: string };

/** `output` is the model's answer. There is no envelope over ACP. */
export type Outcome = Measured & { envelope?: Envelope };

/** One of our interfaces. Each runs a task in a process of its own, from start to exit. */
export type Way = { name: string; title: string; run(spec: Spec, place: Place, tools: Tools): Promise<Outcome> };

export async function specFile({ home }: Place, spec: Spec): Promise<string> {
  await writeFiles(home, [["task.json", JSON.stringify(spec)]]);
  return join(home, "task.json");
}

function withEnvelope(measured: Measured): Outcome {
  const envelope: Envelope = JSON.parse(measured.output);
  assert.deepEqual(envelope.warnings, []);
  return { ...measured, output: envelope.final_text ?? "", envelope };
}

export const BINARY: Way = {
  name: "binary",
  title: "Binary",
  async run(spec, place, { binary }) {
    const argv = [binary, "run", "--spec", await specFile(place, spec), "--format", "json"];
    return withEnvelope(await measure({ ...place, argv }));
  },
};

export const LIBRARY: Way = {
  name: "library",
  title: "Library",
  async run(spec, place, { denoCache }) {
    const flags = ["--allow-all", "--no-check", "--cached-only", "--config", join(root, "deno.json")];
    const argv = [
      Deno.execPath(),
      "run",
      ...flags,
      fileURLToPath(import.meta.resolve("./library_host.ts")),
      await specFile(place, spec),
    ];
    return withEnvelope(await measure({ ...place, argv, env: { ...place.env, DENO_DIR: denoCache } }));
  },
};

/** An editor has no spec: of it, only the prompt and the allow rules, as the user's own, have an effect. */
export const ACP: Way = {
  name: "acp",
  title: "ACP",
  async run({ prompt, permissions }, place, { binary }) {
    const rules = permissions?.allow?.map((rule) => ({ ...rule, action: "allow" })) ?? [];
    await writeFiles(place.home, [[".agentao/permissions.json", JSON.stringify({ rules })]]);
    return await measure({
      ...place,
      argv: [binary, "--acp"],
      talk: (child) => promptOverAcp(child, place.cwd, prompt!),
    });
  },
};

export const WAYS: readonly Way[] = [BINARY, LIBRARY, ACP];
