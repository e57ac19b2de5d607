import assert from "node:assert/strict";
import * as fc from "fast-check";
import { createRedactor } from "../../src/policy/secrets/redactor.ts";
import { redactShapes, secretKindIn } from "../../src/policy/secrets/shapes.ts";
import { isSecretName } from "../../src/policy/secrets/names.ts";

const KEY = 'k3y/with+odd"characters-0123';

Deno.test("however text is split into chunks, it is masked as the whole would be", async () => {
  // A small alphabet makes secrets overlap themselves and each other.
  const letters = (minLength, maxLength) => fc.string({ unit: fc.constantFrom("a", "1", "😀"), minLength, maxLength });
  const secrets = fc.array(letters(7, 10).map((text) => `${text}1`), { minLength: 1, maxLength: 3 });
  const pieces = fc.array(fc.oneof(letters(0, 9), fc.nat(2)), { maxLength: 8 });
  await fc.assert(
    fc.property(secrets, pieces, fc.array(fc.integer({ min: 0, max: 12 })), (secrets, pieces, sizes) => {
      const text = pieces.map((piece) => typeof piece === "number" ? secrets[piece % secrets.length] : piece).join("");
      const redactor = createRedactor(secrets);
      const stream = redactor.stream();
      let at = 0;
      const streamed = [...sizes, text.length].map((size) => stream.push(text.slice(at, at += size))).join("") +
        stream.flush();
      assert.equal(streamed, redactor.mask(text));
      for (const secret of secrets) assert.ok(!streamed.includes(secret));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

Deno.test("a stream holds back only what may begin a secret", () => {
  const stream = createRedactor([KEY]).stream();
  assert.deepEqual([stream.push("one k3y/"), stream.push("no. "), stream.push("k3"), stream.flush()], [
    "one ",
    "k3y/no. ",
    "",
    "k3",
  ]);
});

Deno.test("a known value is masked in its usual encodings", () => {
  const { mask } = createRedactor([KEY]);
  for (
    const text of [
      KEY,
      JSON.stringify(KEY).slice(1, -1),
      encodeURIComponent(KEY),
      btoa(KEY),
      new TextEncoder().encode(KEY).toHex(),
    ]
  ) {
    assert.equal(mask(`<${text}>`), "<[REDACTED]>");
  }
  for (const user of ["a:", "ab:", "abc:"]) assert.match(mask(btoa(`${user}${KEY}\n`)), /^.{0,6}\[REDACTED\].{0,6}$/);
});

Deno.test("a secret of many lines is masked when its lines are numbered", () => {
  const [first, second] = ["A1".repeat(20), "B2".repeat(20)];
  assert.equal(
    createRedactor([`${first}\n${second}`]).mask(`1\t${first}\n2\t${second}`),
    "1\t[REDACTED]\n2\t[REDACTED]",
  );
});

Deno.test("placeholder keys are not secrets", () => {
  const text = "EMPTY ollama x not-needed postgres";
  assert.equal(createRedactor(["", ...text.split(" ")]).mask(text), text);
});

Deno.test("scrubbing masks known values, tokens and secret-named keys", () => {
  const event = {
    args: { api_key: "abc", Authorization: ["Basic x"], lines: [`use ${KEY}`, `ghp_${"a".repeat(36)}`], [KEY]: 1 },
  };
  assert.deepEqual(createRedactor([KEY]).scrub(event), {
    args: {
      api_key: "[REDACTED]",
      Authorization: ["[REDACTED]"],
      lines: ["use [REDACTED]", "[REDACTED:github_token]"],
      "[REDACTED]": 1,
    },
  });
});

Deno.test("scrubbing returns ordinary events and source code untouched", () => {
  const event = {
    usage: { prompt_tokens: 12, token: 3 },
    args: { key: "editor", max_tokens: "100", schema: { password: { type: "string" } } },
    content: [
      "const token = await readToken(request); password: process.env.PASSWORD",
      "headers.Authorization = `Bearer ${token}`; // Bearer authentication-scheme-handler",
      '<div class="sk-folding-cube-animation task-0123456789012345678901">',
      'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) return "-----END PRIVATE KEY-----";',
    ],
  };
  assert.equal(createRedactor([KEY]).scrub(event), event);
});

Deno.test("stored records lose every kind of secret shape, once", () => {
  const samples = {
    private_key_block: "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nabc\n-----END RSA PRIVATE KEY-----",
    anthropic_api_key: `sk-ant-${"a1".repeat(20)}`,
    openai_api_key: `sk-proj-${"a".repeat(24)}`,
    google_api_key: `AIza${"b".repeat(35)}`,
    aws_access_key: `AKIA${"C".repeat(16)}`,
    github_token: `gho_${"d".repeat(36)}`,
    slack_token: `xoxb-${"1".repeat(12)}`,
    jwt: "eyJhbGciOi.eyJzdWIiOi.c2lnbmF0dXJl",
    bearer: `bearer ${"e".repeat(20)}`,
    kv_secret: "password = hunter2hunter2",
  };
  for (const [kind, sample] of Object.entries(samples)) {
    const hits = {};
    assert.equal(redactShapes(redactShapes(`( ${sample} )`, hits), hits), `( [REDACTED:${kind}] )`);
    assert.deepEqual(hits, { [kind]: 1 });
    assert.equal(secretKindIn(sample), kind);
  }
  for (
    const text of [
      "DB_PASSWORD=hunter2hunter2",
      '{"apiKey": "hunter2 hunter2"}',
      '{\\"token\\":\\"hunter2hunter2\\"}',
      "postgres://me:hunter2@db/x",
    ]
  ) {
    assert.doesNotMatch(redactShapes(text), /hunter2/);
  }
  assert.equal(secretKindIn("max_tokens: 10000000, and the token is short"), undefined);
});

Deno.test("long runs of near misses pass through unchanged", () => {
  for (const unit of ["eyJ", "-eyJaaaaaa", "sk-a-", "token ", "://a:", "-----BEGIN PRIVATE KEY-----", "Bearer "]) {
    const text = unit.repeat(500_000 / unit.length);
    assert.ok(redactShapes(text) === text, unit);
  }
});

Deno.test("a variable's name tells whether it holds a secret", () => {
  const secret = ["NPM_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "client_secret", "MYSQL_PWD", "SECRET_KEY_BASE"];
  const ordinary = ["PATH", "PWD", "OLDPWD", "LLM_MAX_TOKENS", "GIT_CONFIG_KEY_0", "SSH_ASKPASS", "KEYBOARD"];
  assert.deepEqual([...secret, ...ordinary].filter(isSecretName), secret);
});
