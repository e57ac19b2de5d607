// Usage: deno task build [--target TRIPLE] [--out DIR] [--runtime-from-npm]
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { script } from "../options.ts";
import { root } from "../shell.ts";
import { bundle } from "./bundle.ts";
import { compile, runtimeFromNpmOption } from "./compile.ts";
import { programName, RIPGREP_PLATFORMS } from "./targets.ts";

await script("build", async () => {
  const { values: { target, out, "runtime-from-npm": runtimeFromNpm } } = parseArgs({
    args: Deno.args,
    options: {
      target: { type: "string", default: Deno.build.target },
      out: { type: "string", default: join(root, "dist") },
      "runtime-from-npm": runtimeFromNpmOption(),
    },
  });
  if (!Object.hasOwn(RIPGREP_PLATFORMS, target)) {
    throw new Error(`--target must be one of ${Object.keys(RIPGREP_PLATFORMS).join(", ")}`);
  }
  const output = resolve(out, programName("agentao", target));
  await compile({ entryPoint: await bundle(resolve(out, "bundle"), target), output, target, runtimeFromNpm });
  console.log(`Built ${output} (${Math.round((await Deno.stat(output)).size / 1e6)} MB)`);
});
