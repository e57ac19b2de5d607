// Under default settings, no credential on the runner reaches the model or the patch.
import assert from "node:assert/strict";
import { noLandlock } from "../sandbox/support.ts";
import { callTool, callTools, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { FIX, repository, shell } from "./proof_support.ts";
import { allowingCommands } from "./sandbox_support.ts";

const fake = (name) => `Fk3made7Up9value2-${name}`;
const read = (file_path) => callTool("read_file", { file_path });

Deno.test("credentials in variables and in tools' files are hidden or masked", { ignore: noLandlock }, async () => {
  await using scene = await project({
    files: {
      ".npmrc": `save-exact=true\n//mirror.example/:_authToken=${fake("npm")}\n`,
      "web/ui/.yarnrc.yml": `nodeLinker: pnp\nnpmAuthToken: ${fake("yarn")}\n`,
      "gha-creds-1.json": JSON.stringify({ type: "service_account", private_key: fake("google") }),
    },
    homeFiles: {
      ".gitconfig": `[url "https://bot:${fake("git")}@forge.example/"]\n\tinsteadOf = https://forge.example/\n`,
      ".vault-token": fake("vault"),
      ".gradle/gradle.properties": `org.gradle.caching=true\nmavenPassword=${fake("gradle")}\n`,
      "job/cluster": "cluster-file",
      "job/identity": "identity-file",
      "job/passed": "passed-file",
    },
    replies: [
      callTools(...[".npmrc", "web/ui/.yarnrc.yml", "gha-creds-1.json", "~/.vault-token"].map(read)),
      callTools(shell("env"), shell("git config --list"), shell("cat ~/.gradle/* ~/job/*")),
      say("Done"),
    ],
  });
  const env = {
    TF_TOKEN_example: fake("terraform"),
    SONAR_PROJECT_KEY: "acme-shop-frontend",
    KUBECONFIG: scene.home.at("job/cluster"),
    AWS_WEB_IDENTITY_TOKEN_FILE: scene.home.at("job/identity"),
    DEPLOY_TOKEN_FILE: scene.home.at("job/passed"),
  };
  const spec = allowingCommands({ interaction_policy: "continue", sandbox: { env: ["DEPLOY_TOKEN_FILE"] } });
  await scene.run(spec, { env });
  const seen = scene.server.toolResults().join("\n");
  assert.doesNotMatch(seen, /Fk3made7|TF_TOKEN_example|cluster-file|identity-file/);
  for (
    const kept of ["save-exact", "nodeLinker", "service_account", "=acme-shop-frontend", "insteadof", "passed-file"]
  ) {
    assert.ok(seen.includes(kept), `${kept} in ${seen}`);
  }
});

Deno.test("a .env file in a subfolder is masked, and kept out of the patch", async () => {
  await using p = await repository({
    afterCommit: `mkdir api; echo API_TOKEN=${fake("nested")} >api/.env`,
    steps: [`${FIX}; sh -c 'cat api/.e*; echo PORT=1 >>api/.env'`],
  });
  const { outcome } = await p.run({ sandbox: { required: false, readable: ["api/.env"] } });
  assert.match(p.server.toolResults()[0], /API_TOKEN=\[REDACTED\]/);
  assert.equal(outcome, "incomplete_patch");
  assert.doesNotMatch(await Deno.readTextFile(p.patch), /Fk3made7/);
});
