import assert from "node:assert/strict";
import type { Envelope, Environment, Spec } from "../../../mod.ts";
import type { Place } from "../bench.ts";
import { measure, type Measured } from "../measure.ts";
import type { ModelServer } from "../model_server.ts";
import { median, type Sample } from "../samples.ts";
import { PROMPT, type Script } from "../script.ts";
import type { Fixture } from "../fixtures.ts";
import type { Tools, Way } from "./ways.ts";

/** One case at one size, through one interface. */
export type Scene = { count: number; place: Place; server: ModelServer; tools: Tools; way: Way };

/** A feature to time. `run` throws unless the work was really done. */
export type Case = {
  name: string;
  title: string;
  unit: string;
  /** The small and the large count of that unit. */
  counts: readonly [number, number];
  /** The sizes that are measured unless others are asked for. By default only the large one is. */
  sizes?: readonly string[];
  through: readonly Way[];
  /** The workspace. By default it is empty. */
  fixture?: Fixture;
  /** The fixture's size, where that is not the case's count. */
  fixtureCount?: number;
  /** Not timed. It runs once for a size, through the binary. */
  prepare?(scene: Scene): Promise<unknown>;
  run(scene: Scene): Promise<Sample>;
};

export const EVERY_SIZE: readonly string[] = ["small", "large", "ten-times"];

export function withVariables(scene: Scene, variables: Environment): Scene {
  return { ...scene, place: { ...scene.place, env: { ...scene.place.env, ...variables } } };
}

/** Runs the agent on a script, and checks the exchange and the answer. */
export async function play(
  { place, server, tools, way }: Scene,
  script: Script,
  spec: Partial<Spec> = {},
): Promise<{ sample: Sample; lastRequest: string; envelope?: Envelope }> {
  server.load(script);
  const defaults = {
    prompt: PROMPT,
    max_iterations: script.steps.length + 1,
    permissions: { allow: [{ tool: "run_shell_command" }] },
  };
  const { sample, output, envelope } = await way.run({ ...defaults, ...spec }, place, tools);
  const { lastRequest, gapsMs } = server.checkedExchange();
  assert.ok(output === script.answer, "the answer did not arrive whole");
  return { sample: { ...sample, stepMs: median(gapsMs) }, lastRequest, envelope };
}

/** Runs another command of the binary. */
export function command({ place, tools }: Scene, args: readonly string[]): Promise<Measured> {
  return measure({ ...place, argv: [tools.binary, ...args] });
}
