import { join, resolve } from "node:path";
import { bundle, bundleCommand } from "../build/bundle.ts";
import { compile } from "../build/compile.ts";
import { ASSET_FOLDER, CELL_FILE, LAUNCHER_FILE, SPANS_FILE, SUPERVISOR_FILE } from "../build/layout.ts";
import { writeFiles } from "../files.ts";
import type { Installed } from "./peers/install.ts";

export type Builds = { folder: string; runtimeFromNpm: boolean };

/** Our binary and bundle, as far as they are wanted. What is not given is built. */
export async function ourPrograms(
  builds: Builds,
  wanted: readonly string[],
  given: { binary?: string; bundle?: string },
): Promise<Installed[]> {
  let built: Promise<string> | undefined;
  const entryPoint = () =>
    built ??= given.bundle ? Deno.realPath(given.bundle) : bundle(resolve(builds.folder, "bundle"));
  const programs: Installed[] = [];
  if (wanted.includes("binary")) {
    const path = given.binary
      ? await Deno.realPath(given.binary)
      : await compiled(builds, await entryPoint(), "agentao");
    programs.push(asBinary(path));
  }
  if (wanted.includes("bundle")) programs.push(asBundle(await entryPoint()));
  return programs;
}

/** A program that does nothing, in the same two forms: the part of our start that is Deno's. */
export async function emptyPrograms(builds: Builds): Promise<Installed[]> {
  const folder = join(builds.folder, "nothing");
  await writeFiles(
    folder,
    [LAUNCHER_FILE, CELL_FILE, SUPERVISOR_FILE, SPANS_FILE, `${ASSET_FOLDER}/none`].map((name) => [name, ""]),
  );
  const entryPoint = join(folder, LAUNCHER_FILE);
  return [asBinary(await compiled(builds, entryPoint, "empty")), asBundle(entryPoint)];
}

const asBinary = (path: string): Installed => ({ name: "binary", argv: [path] });
const asBundle = (entryPoint: string): Installed => ({ name: "bundle", argv: bundleCommand(entryPoint) });

async function compiled({ folder, runtimeFromNpm }: Builds, entryPoint: string, name: string): Promise<string> {
  const output = join(folder, name);
  await compile({ entryPoint, output, target: Deno.build.target, runtimeFromNpm });
  return output;
}
