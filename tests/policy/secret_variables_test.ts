import assert from "node:assert/strict";
import { isSecretVariable, secretsInSettings, secretsInVariables } from "../../src/policy/secrets/values.ts";

const FAKE = "Fk3made7Up9value2Xy5Zq81";

Deno.test("a variable is a secret by any word of its name, or by the shape of its value", () => {
  const variables = {
    TF_TOKEN_app_example_io: "plain-made-up-words",
    DOCKER_AUTH_CONFIG: "{}",
    CI_JOB_JWT: "x",
    API_KEY_PROD: "x",
    SSH_PRIVATE_KEY_B64: "x",
    PGPASSWORD: "x",
    STRIPE_KEY: "x",
    npmAuthToken: "x",
    "INPUT_GITHUB-TOKEN": "x",
    SLACK_WEBHOOK_URL: `https://hooks.example/services/T01/B02/${FAKE}`,
    SENTRY_DSN: "https://0a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d@errors.example/1",
    TOKEN_URL: `https://vault.example/?ticket=${FAKE}`,
    ANYTHING: `ghp_${"a1".repeat(18)}`,
  };
  assert.deepEqual(Object.entries(variables).filter((entry) => !isSecretVariable(...entry)), []);
});

Deno.test("settings, ids and paths are no secrets, whatever words they share with one", () => {
  const variables = {
    SONAR_PROJECT_KEY: "acme-shop",
    CACHE_KEY: "linux-0a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d",
    GITHUB_SHA: "0a1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d0a1b2c3d",
    TOKENIZERS_PARALLELISM: "false",
    MAX_TOKENS: "4096",
    JWT_ISSUER: "https://login.example/realm",
    WEBHOOK_URL: "http://localhost:3000/hooks/incoming",
    AUTH_PROVIDER: "CompanyDirectoryService",
    SSH_AUTH_SOCK: "/tmp/ssh-Xk3a9Qz7Lm2Pw5Rt/agent.1",
    GIT_AUTHOR_NAME: "A long enough name",
    GIT_CONFIG_KEY_0: `url.https://${FAKE}@example.org.insteadOf`,
    PWD: "/work",
  };
  assert.deepEqual(Object.entries(variables).filter((entry) => isSecretVariable(...entry)), []);
});

Deno.test("the parts of a variable that are credentials are masked by themselves", () => {
  const auth = btoa(`robot:${FAKE}`);
  const config = JSON.stringify({ auths: { "registry.example": { auth } } });
  assert.deepEqual(secretsInVariables({ DOCKER_AUTH_CONFIG: config }), [config, auth, FAKE]);
  assert.deepEqual(secretsInVariables({ GIT_CONFIG_VALUE_0: `AUTHORIZATION: basic ${auth}` }), [auth, FAKE]);
});

Deno.test("credentials are found in the settings of common tools, and references to them are left", () => {
  const holding = [
    `registry=https://mirror.example/\r\n//mirror.example/:_authToken=${FAKE}\r\n`,
    `npmScopes:\n  acme:\n    npmAuthToken: "${FAKE}"`,
    `"//mirror.example/:_authToken" "${FAKE}"`,
    `<server><id>a-long-server-name</id><password>${FAKE}</password></server>`,
    `org.gradle.jvmargs=-Xmx2g\nmavenPassword = ${FAKE}`,
    `machine example.org login me password ${FAKE}`,
    `[global]\nindex-url = https://me:${FAKE}@mirror.example/simple`,
    `export DEPLOY_TOKEN='${FAKE}'`,
  ];
  for (const text of holding) assert.deepEqual(secretsInSettings(text), [FAKE], text);
  const referring =
    "//a/:_authToken=${NODE_AUTH_TOKEN}\ntoken = var.deploy_token\nsigning.secretKeyRingFile=/keys/ring.gpg";
  assert.deepEqual(secretsInSettings(referring), []);
});

Deno.test("a credential inside a connection string, a query or a list of flags is masked", () => {
  const variables = {
    ConnectionStrings__Default: `Server=db;User Id=sa;Password=${FAKE};Encrypt=true`,
    ODBC: `Driver={SQL}; Uid=sa; Pwd=${FAKE}`,
    STORAGE: `AccountName=shop;AccountKey=${FAKE};EndpointSuffix=example`,
    JDBC_URL: `jdbc:postgresql://db/shop?user=robot&password=${FAKE}&ssl=true`,
    BLOB_URL: `https://files.example/c?sv=2024-11-04&sig=${FAKE}`,
    MAVEN_OPTS: `-Xmx2g -Drepo.password=${FAKE}`,
    EXTRA_ARGS: `--verbose --api-token=${FAKE}`,
    BUNDLE_GEMS__EXAMPLE__COM: `robot:${FAKE}`,
    MINIO_SECRETKEY: FAKE,
  };
  for (const [name, value] of Object.entries(variables)) {
    assert.deepEqual(secretsInVariables({ [name]: value }), [FAKE], name);
  }
  assert.deepEqual(secretsInSettings(`BUNDLE_GEMS__EXAMPLE__COM: "robot:${FAKE}"`), [FAKE]);
});

Deno.test("parameters that only mention a credential are not masked", () => {
  const variables = {
    CI_COMMIT_MESSAGE: "Read it once; token=readTokenFromRequest; password=askForPassword(user)",
    SONAR_OPTS: "-Dsonar.projectKey=acme-shop-frontend --password=$DATABASE_PASSWORD --key=certs/client-key.pem",
    BUNDLE_BUILD__PG: "--with-pg-config=/usr/bin/pg_config",
    MINISIGN_PUBKEY: FAKE,
  };
  assert.deepEqual(secretsInVariables(variables), []);
});
