// Usage: scripts/deno task release [--target TRIPLE]... [--out DIR] [--runtime-from-npm]
// Builds an archive for each target, by default for all, and SHA256SUMS.
import { join, resolve } from "node:path";
import manifest from "../../deno.json" with { type: "json" };
import { parseArgs } from "../../src/libs/arguments.ts";
import { bundle } from "../build/bundle.ts";
import { compile } from "../build/compile.ts";
import { ASSET_FOLDER, RIPGREP_ASSET, TEMPLATE_ENGINE_ASSET } from "../build/layout.ts";
import { NPM_RUNTIME_TARGET, NPM_RUNTIME_VERSION } from "../build/npm_runtime.ts";
import { programName, RIPGREP_PLATFORMS } from "../build/targets.ts";
import { scratchFolder } from "../files.ts";
import { chosen, script } from "../options.ts";
import { root, run, sha256 } from "../shell.ts";
import { noticesOf } from "./notices.ts";
import { bundledPackages, type Package } from "./packages.ts";

type Release = { out: string; runtimeFromNpm: boolean; packages: Package[] };

/** Writes one target's archive, and gives its name. */
async function archive(target: string, { out, runtimeFromNpm, packages }: Release): Promise<string> {
  await using scratch = await scratchFolder();
  const name = `agentao-${manifest.version}-${target}${runtimeFromNpm ? "-unofficial-runtime-do-not-release" : ""}`;
  const [folder, bundled] = [join(scratch.path, name), join(scratch.path, "bundle")];
  const output = join(folder, programName("agentao", target));
  await Deno.mkdir(folder);
  await compile({ entryPoint: await bundle(bundled, target), output, target, runtimeFromNpm });

  const notices = noticesOf(packages, {
    denoVersion: runtimeFromNpm ? NPM_RUNTIME_VERSION : Deno.version.deno,
    program: await Deno.readFile(output),
    ripgrep: await Deno.readFile(join(bundled, ASSET_FOLDER, RIPGREP_ASSET)),
    templateEngine: await Deno.readFile(join(bundled, ASSET_FOLDER, TEMPLATE_ENGINE_ASSET)),
  });
  await Deno.writeTextFile(join(folder, "THIRD-PARTY-NOTICES.txt"), notices);
  await Deno.copyFile(join(root, "LICENSE"), join(folder, "LICENSE"));

  const [file, packer] = target.includes("windows")
    ? [`${name}.zip`, ["zip", "-qr", "-FS"]]
    : [`${name}.tar.gz`, ["tar", "-czf"]];
  await run([...packer, join(out, file), name], { cwd: scratch.path });
  return file;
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
  const release = { out: resolve(values.out), runtimeFromNpm, packages: await bundledPackages() };
  await Deno.mkdir(release.out, { recursive: true });

  let sums = "";
  for (const { name } of targets) {
    const file = await archive(name, release);
    sums += `${await sha256(await Deno.readFile(join(release.out, file)))}  ${file}\n`;
    console.log(`Built ${join(release.out, file)}`);
  }
  await Deno.writeTextFile(join(release.out, "SHA256SUMS"), sums);
});
