import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { isInstalled, outputOf } from "../e2e/batch_support.ts";
import { root } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

const UTILITIES = "chmod curl dirname gzip mkdir mktemp mv rm tar uname";

Deno.test("without npm, scripts/deno gets Deno from the named registry once, and leaves nothing when that fails", {
  ignore: !isInstalled("curl"),
}, async () => {
  await using folder = await tempWorkspace({ "bin/": "", "package/deno": '#!/bin/sh\necho "ran $*"\n' });
  for (const name of ["deno", "fetch-package"]) await cp(`${root}scripts/${name}`, folder.at(`scripts/${name}`));
  const prepare = `for name in ${UTILITIES}; do ln -s "$(command -v $name)" bin; done; tar -czf deno.tgz package`;
  await outputOf(["sh", "-c", prepare], { cwd: folder.path });
  let downloads = 0;
  await using registry = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async ({ url }) => {
    if (!/\d\/@deno\/([\w-]+)\/-\/\1-1\.2\.3\.tgz$/.test(url)) return new Response(null, { status: 404 });
    downloads++;
    return new Response(await Deno.readFile(folder.at("deno.tgz")));
  });
  const env = { PATH: folder.at("bin"), NPM_CONFIG_REGISTRY: `http://127.0.0.1:${registry.addr.port}/` };
  const deno = (version) =>
    outputOf([folder.at("scripts/deno"), "task"], { clearEnv: true, env: { ...env, AGENTAO_DENO_VERSION: version } });

  await assert.rejects(deno("9.9.9"), /404[^]*put Deno 9\.9\.9 on the path/);
  assert.deepEqual([await deno("1.2.3"), await deno("1.2.3"), downloads], ["ran task\n", "ran task\n", 1]);
  assert.deepEqual([...Deno.readDirSync(folder.at(".tools"))].map(({ name }) => name), ["deno-1.2.3"]);
});
