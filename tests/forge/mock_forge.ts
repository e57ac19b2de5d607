import assert from "node:assert/strict";
import { tempWorkspace } from "../support/workspace.ts";
import { git } from "./gitea_server.ts";

export const TOKEN = "token-of-the-mock-0123456789";

/**
 * What the mocks of GitHub and GitLab share: real git over HTTP for `owner/repo`, routes, and faults on demand.
 * `routesFor(forge)` gives handlers by "METHOD /path/:name", which return a body or a `Response`. `check` sees each
 * exchange. Whatever a handler or `check` throws fails the test when the mock is disposed.
 */
export async function mockForge(apiPath, routesFor, check = () => {}) {
  const folder = await tempWorkspace({ "owner/repo.git/": "" });
  const bare = folder.at("owner/repo.git");
  await git(bare, "init", "-q", "--bare", "-b", "main");
  const faults = [], problems = [];

  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    try {
      const url = new URL(request.url);
      return await (url.pathname.startsWith("/owner/repo.git/") ? serveGit : serveApi)(request, url);
    } catch (error) {
      problems.push(error);
      return Response.json({ message: error.message }, { status: 400 });
    }
  });
  const origin = `http://127.0.0.1:${server.addr.port}`;

  const forge = {
    origin,
    bare,
    apiUrl: origin + apiPath,
    cloneUrl: `${origin.replace("//", `//x-access-token:${TOKEN}@`)}/owner/repo.git`,
    /** Each request that changed something, or was meant to, as `{route, body}`. */
    writes: [],
    tip: async (branch) => (await git(bare, "rev-parse", branch)).trim(),
    /** Each file of a branch's change, with its hunks as the APIs give them. */
    async files(base, branch) {
      const names = await git(bare, "diff", "--name-only", `${base}...${branch}`);
      return await Promise.all(
        names.trim().split("\n").map(async (path) => {
          const diff = await git(bare, "diff", `${base}...${branch}`, "--", path);
          return { path, hunks: diff.slice(diff.indexOf("@@")) };
        }),
      );
    },
    /** Answers the route's next request with this, and does nothing. */
    refuseOnce: (route, status, body, headers) =>
      faults.push({ route, reply: Response.json(body, { status, headers }) }),
    /** Carries out the route's next request, and then answers as a gateway that has lost the reply. */
    loseReplyOnce: (route) => faults.push({ route, isDone: true, reply: new Response("Bad gateway", { status: 502 }) }),
    async [Symbol.asyncDispose]() {
      await server.shutdown();
      await folder[Symbol.asyncDispose]();
      assert.deepEqual([problems, faults.map(({ route }) => route)], [[], []]);
    },
  };
  const routes = Object.entries(routesFor(forge)).map(([route, handle]) => {
    const [method, path] = route.split(" ");
    return {
      route,
      method,
      handle,
      pattern: new URLPattern({ pathname: path.startsWith("/api/") ? path : apiPath + path }),
    };
  });

  async function serveApi(request, url) {
    assert.equal(request.headers.get("authorization"), `Bearer ${TOKEN}`);
    const found = routes.find(({ method, pattern }) => method === request.method && pattern.test(url));
    assert.ok(found, `No route for ${request.method} ${url.pathname}`);
    const { route, handle, pattern } = found;
    const text = await request.text();
    const body = text ? JSON.parse(text) : undefined;
    if (request.method !== "GET" && !route.endsWith("graphql")) forge.writes.push({ route, body });
    const index = faults.findIndex((fault) => fault.route === route);
    const [fault] = index < 0 ? [] : faults.splice(index, 1);
    if (fault && !fault.isDone) return fault.reply;
    const query = Object.fromEntries(url.searchParams);
    const result = await handle({ ...pattern.exec(url).pathname.groups, query, body });
    const response = result instanceof Response ? result : Response.json(result);
    const reply = response.headers.get("content-type")?.includes("json") ? await response.clone().json() : undefined;
    check({
      method: request.method,
      path: url.pathname.slice(apiPath.length),
      query,
      body,
      status: response.status,
      reply,
    });
    return fault?.reply ?? response;
  }

  async function serveGit(request, url) {
    if (request.headers.get("authorization") !== `Basic ${btoa(`x-access-token:${TOKEN}`)}`) {
      return new Response(null, { status: 401, headers: { "www-authenticate": "Basic" } });
    }
    const output = await gitWithInput(folder.path, ["http-backend"], await request.bytes(), {
      GIT_PROJECT_ROOT: folder.path,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "bot",
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
      HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
      GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
    });
    const [head] = new TextDecoder().decode(output.subarray(0, 1000)).split("\r\n\r\n");
    return new Response(output.subarray(head.length + 4), {
      headers: head.split("\r\n").map((line) => line.split(": ")),
    });
  }

  return forge;
}

export async function gitWithInput(cwd, args, input, env = {}) {
  const child = new Deno.Command("git", { args, cwd, env, stdin: "piped", stdout: "piped" }).spawn();
  // Not awaited, since git may not take more input until its output is read.
  new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
  const { success, stdout } = await child.output();
  assert.ok(success, `git ${args[0]} failed`);
  return stdout;
}

/** One item a page, whatever was asked for, so that every list of two needs paging. */
export function paged(items, query, headersFor) {
  const page = Number(query.page);
  return Response.json(items.slice(page - 1, page), { headers: page < items.length ? headersFor(page + 1) : {} });
}
