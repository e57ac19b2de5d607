import assert from "node:assert/strict";
import { findProgram } from "../../src/os/process/process.ts";
import { finished, root } from "../support/program.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";

/** On the path, or where `.ci/run` installs it. */
export const giteaProgram = findProgram("gitea", `${Deno.env.get("PATH")}:${root}.tools/conda/bin`);

const PASSWORD = "password-of-a-test";

/** Runs git with no settings of the machine's, and gives its output. */
export async function git(cwd, ...args) {
  const identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"];
  const { code, stdout, stderr } = await finished(
    new Deno.Command("git", {
      args: [...identity, ...args],
      cwd,
      clearEnv: true,
      env: { PATH: Deno.env.get("PATH"), GIT_CONFIG_NOSYSTEM: "1", GIT_TERMINAL_PROMPT: "0" },
      stdout: "piped",
      stderr: "piped",
    }).spawn(),
  );
  assert.equal(code, 0, stderr);
  return stdout;
}

/**
 * A real Gitea on loopback, with SQLite. `admin` is a site administrator, and `addUser(name, scopes)` makes another
 * account. Each has `login`, `token`, `api(method, path, body)`, `newToken(scopes)` and `cloneUrl(repo)`.
 */
export async function startGitea() {
  const folder = await tempWorkspace();
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = listener.addr;
  const url = `http://127.0.0.1:${port}`, apiUrl = `${url}/api/v1`;
  await folder.write({
    "app.ini": `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${folder.at("gitea.db")}
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
; Small pages, so that a few items need several.
MAX_RESPONSE_ITEMS = 3
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`,
  });
  const start = (args, output) =>
    new Deno.Command(giteaProgram, {
      args: [...args, "--config", folder.at("app.ini"), "--work-path", folder.path],
      clearEnv: true,
      env: { PATH: Deno.env.get("PATH"), HOME: folder.path, USER: "git" },
      stdout: output,
      stderr: output,
    }).spawn();
  const administrator = ["--admin", "--username", "root", "--password", PASSWORD, "--email", "root@example.invalid"];
  for (const args of [["migrate"], ["admin", "user", "create", ...administrator]]) {
    const { code, stdout, stderr } = await finished(start(args, "piped"));
    assert.equal(code, 0, stdout + stderr);
  }
  listener.close();
  const server = start(["web"], "null");
  async function stop() {
    server.kill("SIGKILL");
    await server.status;
    // A hook that git has started may still be writing.
    await eventually(() => folder[Symbol.asyncDispose]().then(() => true, () => false), "Gitea's folder to go");
  }

  async function request(authorization, method, path, body) {
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(apiUrl + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return text && response.headers.get("content-type").includes("json") ? JSON.parse(text) : text;
  }

  async function account(login, scopes) {
    const basic = `Basic ${btoa(`${login}:${PASSWORD}`)}`;
    const newToken = async (scopes) =>
      (await request(basic, "POST", `/users/${login}/tokens`, { name: crypto.randomUUID(), scopes })).sha1;
    const token = await newToken(scopes);
    return {
      login,
      token,
      newToken,
      api: (method, path, body) => request(`token ${token}`, method, path, body),
      cloneUrl: (repo) => `http://${login}:${token}@127.0.0.1:${port}/${repo}.git`,
    };
  }

  try {
    await eventually(() => fetch(`${apiUrl}/version`).then((response) => response.text(), () => false), "Gitea");
    const admin = await account("root", ["all"]);
    const addUser = async (username, scopes = ["all"]) => {
      const fields = {
        username,
        password: PASSWORD,
        email: `${username}@example.invalid`,
        must_change_password: false,
      };
      await admin.api("POST", "/admin/users", fields);
      return await account(username, scopes);
    };
    return { url, apiUrl, admin, addUser, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
