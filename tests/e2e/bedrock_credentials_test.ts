import assert from "node:assert/strict";
import { refusal } from "../model/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

// The values have no known shape, so only their variables can give them away.
const SIGNING = {
  AWS_ACCESS_KEY_ID: "made-up-key-id",
  AWS_SECRET_ACCESS_KEY: "made-up/signing+words",
  AWS_SESSION_TOKEN: "made-up-session-words",
};
const BEARER = { AWS_BEARER_TOKEN_BEDROCK: "made-up-bearer-words" };

for (const [kind, credentials] of Object.entries({ "signing keys": SIGNING, "a bearer token": BEARER })) {
  Deno.test(`commands, the model and the result never see ${kind} for Bedrock`, async () => {
    const secrets = Object.values(credentials).filter((value) => value !== SIGNING.AWS_ACCESS_KEY_ID);
    const leaked = `Values: ${secrets.join(" ")}`;
    await using task = await project({
      files: { "leak.txt": leaked },
      replies: [callTool("read_file", { file_path: "leak.txt" }), refusal(400, leaked), say("Too late")],
    });
    const env = {
      ...credentials,
      LLM_PROVIDER: "BEDROCK",
      BEDROCK_BASE_URL: new URL("/anthropic", task.server.url).href,
      BEDROCK_MODEL: "test-model",
      AWS_REGION: "eu-west-1",
      COPY: secrets[0],
    };
    const { result, stdout, stderr } = await task.run(
      { prompt: "Go", setup: ["env > variables.txt"], sandbox: { required: false } },
      { env },
    );

    const variables = await task.work.read("variables.txt");
    assert.match(variables, /^PATH=/m);
    assert.doesNotMatch(variables, /made-up/);
    assert.match(task.server.requests[0].headers.authorization, /made-up/);
    const sent = JSON.stringify(task.server.requests[1].body);
    for (const text of [sent, result.error.message]) assert.match(text, /Values: /);
    for (const secret of secrets) assert.ok(![sent, stdout, stderr].join().includes(secret), secret);
  });
}
