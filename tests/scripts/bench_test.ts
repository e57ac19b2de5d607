import assert from "node:assert/strict";
import { takeTurns } from "../../scripts/bench/bench.ts";
import { isolated, requireLoopbackOnly } from "../../scripts/bench/isolation.ts";
import { residentMbBelow } from "../../scripts/bench/memory.ts";
import { ModelServer } from "../../scripts/bench/model_server.ts";
import { withRatios } from "../../scripts/bench/peers/compare.ts";
import { installPeer } from "../../scripts/bench/peers/install.ts";
import { mediansOf } from "../../scripts/bench/samples.ts";
import { calling } from "../../scripts/bench/script.ts";
import { grid, withTable } from "../../scripts/bench/table.ts";
import {
  claudeCache,
  messagesPrefixes,
  openAiCache,
  responsesPrefixes,
} from "../../scripts/bench/tokens/prompt_cache.ts";
import { runQuietly } from "../../scripts/shell.ts";
import { tempWorkspace } from "../support/workspace.ts";

Deno.test("the benchmark refuses a network besides loopback", () => {
  requireLoopbackOnly([{ name: "lo" }]);
  assert.throws(() => requireLoopbackOnly([{ name: "lo" }, { name: "eth0" }]), /besides loopback: eth0/);
});

Deno.test("a run counts only if it made every request and sent back each result", async () => {
  await using server = new ModelServer();
  const post = async (messages) =>
    await (await fetch(server.url, { method: "POST", body: JSON.stringify({ messages }) })).text();
  async function play(content) {
    server.load(calling([{ name: "read", args: {}, expect: "the text" }]));
    const [tool_call_id] = (await post([])).match(/call_\d\w+/);
    assert.throws(() => server.checkedExchange(), /1 requests in place of 2/);
    await post([{ role: "tool", tool_call_id, content }]);
    return server.checkedExchange();
  }
  assert.match((await play("all the text")).lastRequest, /all the text/);
  await assert.rejects(play("No such file"), /read should give "the text"/);
});

Deno.test("ratios are of medians, to the fastest peer that did the work", () => {
  const row = (isOurs, times, error) => ({
    isOurs,
    ...mediansOf({ samples: times.map((wallMs) => ({ wallMs })), error }),
  });
  const rows = [row(true, [900, 40, 50]), row(false, [90, 110]), row(false, [400]), row(false, [1], "failed")];
  assert.deepEqual(withRatios(rows).map(({ ratio }) => ratio), [0.5, 1, 4, undefined]);
});

Deno.test("conversations that overlap each get the script from its start", async () => {
  await using server = new ModelServer();
  server.load({ ...calling([{ name: "read", args: {}, expect: "text" }]), conversations: 2 });
  const post = async (messages) =>
    await (await fetch(server.url, { method: "POST", body: JSON.stringify({ messages }) })).text();
  const [[tool_call_id], [second]] = [(await post([])).match(/call_\d\w+/), (await post([])).match(/call_\d\w+/)];
  assert.equal(second, tool_call_id);
  assert.match(await post([{ tool_call_id, content: "text" }]), /done/);
  assert.throws(() => server.checkedExchange(), /3 requests in place of 4/);
});

Deno.test("series take turns, and a slow one stops when its seconds are used", async () => {
  const order = [];
  const turn = (name, wallMs) => ({ series: { samples: [] }, run: () => order.push(name) && { wallMs } });
  await takeTurns({ rounds: 3, seconds: 3 }, [turn("fast", 10), turn("slow", 2000)]);
  assert.deepEqual(order, ["fast", "slow", "fast", "slow", "fast"]);
});

Deno.test("memory covers every process below a program", { ignore: Deno.build.os !== "linux" }, async () => {
  const holder = "const held = new Uint8Array(150 * 2 ** 20).fill(1); console.log(); await Deno.stdin.read(held)";
  const args = ["-c", '"$@" <&0 & "$@"; wait', "bash", Deno.execPath(), "eval", holder];
  await using shell = new Deno.Command("bash", { args, stdin: "piped", stdout: "piped" }).spawn();
  let ready = 0;
  for await (const chunk of shell.stdout) if ((ready += chunk.length) === 2) break;
  const megabytes = residentMbBelow(shell.pid);
  await shell.stdin.close();
  await shell.status;
  assert.ok(megabytes > 300 && megabytes < 450, `It counted ${megabytes} MB`);
});

const canIsolate = await runQuietly("unshare", isolated(["true"])).then(() => true, () => false);

Deno.test("a peer is brought to its latest version, and any other is refused", { ignore: !canIsolate }, async () => {
  await using folder = await tempWorkspace();
  const peerThatGets = (version) => ({
    name: "peer",
    program: "peer",
    installer: {
      latest: () => "2.0.0",
      install: () => Deno.writeTextFile(folder.at("peer"), `#!/bin/sh\necho peer-cli ${version}`, { mode: 0o755 }),
    },
  });
  await assert.rejects(installPeer(peerThatGets("1.9.0"), folder.path), /peer is at 1.9.0 after installing.* 2.0.0/);
  assert.equal((await installPeer(peerThatGets("2.0.0"), folder.path)).version, "2.0.0");
});

const block = (tokens, fields) => ({ tokens, ...fields });
const count = ({ tokens }) => tokens;

Deno.test("OpenAI's cache gives the longest known prefix, from 1,024 tokens on and in steps of 128", () => {
  const cache = openAiCache();
  const cached = (sizes, fields) =>
    cache(responsesPrefixes({ input: sizes.map((size) => block(size)), ...fields }, count)).cachedTokens;
  assert.deepEqual(
    [
      cached([1000]),
      cached([1000, 300]),
      cached([1000, 300, 5]),
      cached([1001, 300]),
      cached([1000, 300], { model: "b" }),
    ],
    [0, 0, 1280, 0, 0],
  );
});

Deno.test("Claude's cache holds only what was marked, and finds it at most 20 blocks back", () => {
  const cache = claudeCache();
  const usage = (...content) => Object.values(cache(messagesPrefixes({ messages: [{ content }] }, count)));
  const marked = (tokens) => block(tokens, { cache_control: {} });
  assert.deepEqual(usage(block(2000)), [2000, 0, 0]);
  assert.deepEqual(usage(marked(2000), block(7)), [2007, 0, 2000]);
  assert.deepEqual(usage(block(2000), ...Array(18).fill(block(1)), marked(1)), [2019, 2000, 19]);
  assert.deepEqual(usage(block(2000), ...Array(19).fill(block(2)), marked(2)), [2040, 0, 2040]);
});

Deno.test("a table replaces the page's table with the same first heading, and no other", () => {
  const fresh = grid(["Time"], [{ labels: ["a"], column: "one", text: "1" }, {
    labels: ["b"],
    column: "two",
    text: "$&",
  }]);
  assert.equal(fresh, "| Time | one | two |\n| ---- | --: | --: |\n| a    |   1 |     |\n| b    |     |  $& |");
  const other = "| Memory |\n| - |\n| Time |";
  assert.equal(withTable(`${other}\n\n| Time | x |\n| - | - |\n\nText\n`, fresh), `${other}\n\n${fresh}\n\nText\n`);
  assert.throws(() => withTable(other, fresh), /no table whose first heading is "Time"/);
});
