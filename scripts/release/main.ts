// Usage: scripts/deno task release [--target TRIPLE]... [--out DIR] [--runtime-from-npm]
// Builds an archive for each target, by default for all, and SHA256SUMS.
import { join, resolve } from "node:path";
import manifest from "../../deno.json" with { type: "json" };
import { parseArgs } from "node:util";
import { bundle } from "../build/bundle.ts";
import { compile } from "../build/compile.ts";
import { NPM_RUNTIME_TARGET } from "../build/npm_runtime.ts";
import { programName, RIPGREP_PLATFORMS } from "../build/targets.ts";
import { scratchFolder } from "../files.ts";
import { chosen, script } from "../options.ts";
import { root } from "../shell.ts";
import { writeArchive, writeChecksums } from "./archive.ts";
import { cratesWithoutLicence, noticesOf } from "./notices.ts";
import { bundledPackages, type Package } from "./packages.ts";

type Release = { out: string; runtimeFromNpm: boolean; packages: Package[] };

/** Writes one target's archive, and gives its name. */
async function release(target: string, { out, runtimeFromNpm, packages }: Release): Promise<string> {
  await using scratch = await scratchFolder();
  const [program, bundled] = [join(scratch.path, programName("agentao", target)), join(scratch.path, "bundle")];
  await compile({ entryPoint: await bundle(bundled, target), output: program, target, runtimeFromNpm });

  const uncovered = cratesWithoutLicence(await Deno.readFile(program));
  if (uncovered.length > 0) console.error(`release: ${target} has no licence text for ${uncovered.join(", ")}`);
  const name = `agentao-${manifest.version}-${target}${runtimeFromNpm ? "-unofficial-runtime-do-not-release" : ""}`;
  return await writeArchive(out, { name, program, notices: noticesOf(packages, uncovered) });
}

await script("release", async () => {
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      target: { type: "string", multiple: true },
      out: { type: "string", default: join(root, "dist/release") },
      "runtime-from-npm": { type: "boolean", default: false },
    },
  });
  if (Deno.env.has("DENORT_BIN")) throw new Error("Unset DENORT_BIN: a release is built on Deno's own runtime");
  const runtimeFromNpm = values["runtime-from-npm"];
  const known = Object.keys(RIPGREP_PLATFORMS).map((name) => ({ name }));
  const targets = chosen("--target", values.target ?? (runtimeFromNpm ? [NPM_RUNTIME_TARGET] : undefined), known);
  const [out, packages] = [resolve(values.out), await bundledPackages()];
  await Deno.mkdir(out, { recursive: true });

  const files = [];
  for (const { name } of targets) files.push(await release(name, { out, runtimeFromNpm, packages }));
  await writeChecksums(out, files);
  for (const file of files) console.log(`Built ${join(out, file)}`);
});
