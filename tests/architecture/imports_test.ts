import assert from "node:assert/strict";
import { say } from "../support/model_server.ts";
import { project, root } from "../support/program.ts";
import { deno } from "../library/support.ts";
import { loadedWith, moduleGraph } from "./graph.ts";

const WORKERS = ["src/sandbox/cell/worker.ts", "src/sandbox/supervisor/worker.ts"];
const graph = await moduleGraph("cli.ts", "mod.ts", "testing.ts", ...WORKERS);
const imports = [...graph].flatMap(([from, edges]) => edges.map((edge) => ({ from, ...edge })));
const shown = ({ from, to }) => `${from} > ${to}`;
const folderOf = (name) => /^src\/(\w+)\//.exec(name)?.[1];

/** From the bottom up. A folder may import those below it, and none beside it. */
const LAYERS = [
  ["libs"],
  ["base"],
  ["core"],
  ["policy"],
  ["os"],
  ["net"],
  ["config"],
  ["extensions", "model", "records", "sandbox", "tools"],
  ["host", "testing"],
  ["views"],
  ["run", "acp"],
  ["terminal", "review", "forge"],
  ["cli"],
];
const layerOf = (name) => LAYERS.findIndex((folders) => folders.includes(folderOf(name)));

/** The chains of imports by which these modules load something that fits the pattern. */
function reaching(entries, pattern, options) {
  return [...loadedWith(graph, entries, options)].filter(([name]) => pattern.test(name)).map(([, chain]) => chain);
}

function sourcesIn(folder) {
  return [...Deno.readDirSync(root + folder)].flatMap(({ name, isDirectory }) =>
    isDirectory ? sourcesIn(`${folder}/${name}`) : `${folder}/${name}`
  );
}

Deno.test("every source file is in a layer, and is used by an entry point", () => {
  assert.deepEqual(sourcesIn("src").filter((name) => layerOf(name) < 0 || !graph.has(name)), []);
});

Deno.test("imports point one way, those of types too", () => {
  const allowed = ({ from, to }) => layerOf(to) < layerOf(from) || folderOf(to) === folderOf(from);
  const within = imports.filter(({ from, to }) => folderOf(from) && !to.includes(":"));
  assert.deepEqual(within.filter((edge) => !folderOf(edge.to) || !allowed(edge)).map(shown), []);
  assert.deepEqual(reaching(["cli.ts", "mod.ts"], /^src\/testing\//, { lazy: true }), []);
});

Deno.test("no folder has more than 22 files at its top", () => {
  const folders = Map.groupBy(sourcesIn("src"), (name) => name.slice(0, name.lastIndexOf("/")));
  assert.deepEqual([...folders].filter(([, names]) => names.length > 22).map(([folder]) => folder), []);
});

Deno.test("no module has to be loaded before itself", () => {
  const circular = imports.filter(({ from, to, lazy, typesOnly }) =>
    !lazy && !typesOnly && graph.has(to) && loadedWith(graph, [to]).has(from)
  );
  assert.deepEqual(circular.map(shown), []);
});

Deno.test("front ends run an agent through the public class alone", () => {
  const inner = imports.filter(({ from, to, typesOnly }) =>
    ["views", "run", "acp", "terminal", "review", "forge", "cli"].includes(folderOf(from)) && !typesOnly &&
    /^src\/(host\/(?!agentao\.ts)|core\/pipeline\/)/.test(to)
  );
  assert.deepEqual(inner.map(shown), []);
});

Deno.test("base, core and policy do no input or output", () => {
  const pure = [...graph.keys()].filter((name) => ["base", "core", "policy"].includes(folderOf(name)));
  assert.deepEqual(reaching(pure, /^node:(?!path$)/, { lazy: true }), []);
  const effect = /\bDeno\.(?!errors|build)\w|(?<![.\w])(fetch\(|console\.|process\.(env|cwd|std))/;
  assert.deepEqual(pure.filter((name) => effect.test(Deno.readTextFileSync(root + name))), []);
});

Deno.test("a library is named only in src/libs, with its exact version", () => {
  const named = imports.filter(({ to }) => /^(npm|jsr|https?):/.test(to));
  assert.deepEqual(named.filter(({ from }) => folderOf(from) !== "libs").map(shown), []);
  const specifiers = sourcesIn("src/libs").flatMap((name) =>
    Deno.readTextFileSync(root + name).match(/"npm:[^"]+/g) ?? []
  );
  assert.deepEqual(specifiers.filter((specifier) => !/.@\d+\.\d+\.\d+(\/|$)/.test(specifier)), []);
});

Deno.test("zod is imported as a namespace, since a named import would put all of it into every start", () => {
  const named = sourcesIn("src").filter((name) =>
    /import \{[^}]*\bz\b[^}]*\} from/.test(Deno.readTextFileSync(root + name))
  );
  assert.deepEqual(named, []);
});

Deno.test("hook dispatch loads no plugin loader or YAML parser, and memory no MCP code", () => {
  assert.deepEqual(reaching(["src/extensions/hooks/hooks.ts"], /plugins\/loader|yaml/, { lazy: true }), []);
  const memory = [...graph.keys()].filter((name) => name.includes("/memory/"));
  assert.deepEqual(reaching(memory, /mcp|modelcontextprotocol/, { lazy: true }), []);
});

Deno.test("the cell and the supervisor load no library, and nothing that knows a key or a model", () => {
  assert.deepEqual(reaching(WORKERS, /^npm:|^src\/(config|model|host|tools)\//, { lazy: true }), []);
});

Deno.test("publish and event load no model, agent or sandbox code", () => {
  const commands = ["src/cli/commands/publish.ts", "src/cli/commands/event.ts"];
  assert.deepEqual(reaching(commands, /^src\/(model|sandbox|host|tools|extensions)\//, { lazy: true }), []);
});

const RUN = ["cli.ts", "src/cli/commands/run.ts"];
const NEEDED_AT_ONCE = /^(node:(path|util)|npm:(zod|js-yaml|eventsource-parser))$/;

Deno.test("starting a run loads only zod, the YAML parser and the model API", () => {
  const outside = [...loadedWith(graph, RUN)].filter(([name]) => name.includes(":") && !NEEDED_AT_ONCE.test(name));
  assert.deepEqual(outside.map(([, chain]) => chain), []);
  assert.deepEqual(reaching(RUN, /^src\/(acp|terminal|extensions\/telemetry|records\/replay)/), []);
});

Deno.test("and a run of one request asks for no other library later", async () => {
  const heavy = sourcesIn("src/libs").filter((name) =>
    graph.get(name)?.some(({ to, lazy, typesOnly }) => !lazy && !typesOnly && !NEEDED_AT_ONCE.test(to))
  );
  // Each is swapped for a module that says when it is loaded.
  const telling = (name) => `console.error("loaded ${name}"); export * from "${root}${name}?itself";`;
  const standIn = (name) => `./${name.replaceAll("/", "_")}`;
  await using site = await project({
    replies: () => say("Done"),
    homeFiles: {
      ...Object.fromEntries(heavy.map((name) => [standIn(name), telling(name)])),
      "map.json": JSON.stringify({ imports: Object.fromEntries(heavy.map((name) => [root + name, standIn(name)])) }),
    },
  });
  async function loadedWhen(variables) {
    const flags = ["-A", "--config", `${root}deno.json`, "--import-map", site.home.at("map.json")];
    const options = { cwd: site.work.path, clearEnv: true, env: { ...site.environment, ...variables } };
    const { stdout, stderr } = await deno(flags, `${root}cli.ts`, { ...options, args: ["run", "--prompt", "Go"] });
    assert.equal(stdout, "Done\n", stderr);
    return stderr.match(/(?<=^loaded ).*/gm);
  }
  assert.equal(await loadedWhen({}), null);
  assert.deepEqual(await loadedWhen({ OTEL_TRACES_EXPORTER: "otlp", OTEL_EXPORTER_OTLP_PROTOCOL: "none" }), [
    "src/libs/opentelemetry.ts",
  ]);
});
