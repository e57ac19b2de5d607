import assert from "node:assert/strict";
import { Relocation } from "../../src/run/workspaces/copy/relocation.ts";
import { tempWorkspace } from "../support/workspace.ts";

const ignore = Deno.build.os === "windows";

Deno.test("only whole paths into the original are rewritten", { ignore }, () => {
  const relocation = new Relocation("/my app", "/my app/out/$&", "/my app/out");
  const moved = [
    "/my app",
    "cd '/my app/src'",
    "a:/my app/bin:b",
    "file:///my app/x",
    "See /my app.",
    "/my app/output",
  ];
  const kept = ["/my app2", "/my app.git", "/other/my app", "./my app", "${HOME}/my app", "/my app/out/result.json"];

  assert.deepEqual(
    moved.map((text) => relocation.text(text)),
    moved.map((text) => text.split("/my app").join("/my app/out/$&")),
  );
  assert.deepEqual(kept.map((text) => relocation.text(text)), kept);
});

Deno.test("editable installs outside the workspace are overridden, and other variables stay", { ignore }, async () => {
  await using it = await tempWorkspace({
    "lib/python3.12/site-packages/one.pth": "/work/one/src\r\n/elsewhere\nimport os\n",
    "lib/python3.12/site-packages/__editable___two_1_finder.py":
      "MAPPING: dict[str, str] = {'two': '/work/libs/two'}\n",
  });
  const given = { PATH: `/work/.venv/bin:${it.at("bin")}`, SSL_CERT_FILE: "/work/ca.pem" };

  const { PYTHONPATH, ...others } = new Relocation("/work", "/copy", "/out").environment(given);

  assert.deepEqual(PYTHONPATH.split(":").sort(), ["/copy/libs", "/copy/one/src"]);
  assert.deepEqual(others, { ...given, PATH: `/copy/.venv/bin:${it.at("bin")}` });
});
