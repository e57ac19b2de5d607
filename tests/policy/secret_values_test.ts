import assert from "node:assert/strict";
import { Agentao } from "../../mod.ts";
import { secretsInFields, secretsInUrl, secretsInVariables, withoutScheme } from "../../src/policy/secrets/values.ts";
import { tempWorkspace } from "../support/workspace.ts";

const VALUE = "Zq81-made-up-value";

Deno.test("a field is a credential by its name, and ordinary request fields are not", () => {
  const isSecret = (name) => secretsInFields([[name, VALUE]]).length > 0;
  const secret = ["Authorization", "x-api-key", "Ocp-Apim-Subscription-Key", "Cookie", "key", "sig", "X-Auth-User"];
  const ordinary = ["max_tokens", "prompt_cache_key", "Idempotency-Key", "eos_token", "api-version", "token_type"];
  assert.deepEqual(secret.filter((name) => !isSecret(name)), []);
  assert.deepEqual(ordinary.filter(isSecret), []);
});

Deno.test("credentials are found in nested fields, and only text counts", () => {
  const fields = { auth: { api_key: "one", region: "eu" }, token: ["Bearer two"], token_budget: 10_000_000, key: null };
  assert.deepEqual(secretsInFields(Object.entries(fields)), ["one", "two"]);
});

Deno.test("a URL's password and query credentials are found as written and decoded", () => {
  assert.deepEqual(secretsInUrl("https://me:p%40ss@example.org/?sig=a+b%3D&page=2"), [
    ...["p%40ss", "p@ss"],
    ...["a b=", "a+b=", "a+b%3D"],
  ]);
  assert.deepEqual([secretsInUrl("https://example.org/?page=2"), secretsInUrl("not a URL")], [[], []]);
});

Deno.test("variables give their long secrets, but no short word and no path", () => {
  const variables = {
    DEPLOY_TOKEN: ` ${VALUE}\n`,
    DATABASE_URL: "postgres://app:another-long-one@db/app",
    DB_PASSWORD: "postgres",
    SIGNING_KEY: "/run/keys/signing.pem",
    GREETING: "long but not secret",
  };
  assert.deepEqual(secretsInVariables(variables), [VALUE, "another-long-one"]);
});

Deno.test("only a known scheme is taken off a credential", () => {
  assert.deepEqual(["Bearer abc", " basic  abc", "Token%20abc", "Bearerabc"].map(withoutScheme), [
    ...["abc", "abc", "abc"],
    "Bearerabc",
  ]);
});

Deno.test("an agent masks a key in its extra body, and leaves a cache key alone", async () => {
  const extraBody = { prompt_cache_key: "my-project-2", gateway: { api_key: VALUE } };
  await using workspace = await tempWorkspace({});
  const settings = { model: "never-asked", baseUrl: "http://model.invalid/v1", apiKey: "none", extraBody };
  await using agent = new Agentao({ workingDirectory: workspace.path, ...settings });
  assert.equal(agent.mask(`my-project-2 ${VALUE}`), "my-project-2 [REDACTED]");
});
