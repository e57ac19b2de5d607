import assert from "node:assert/strict";
import { buildFromEnvironment } from "../../mod.ts";
import { callTool, callTools, say, scriptedModel } from "../../testing.ts";
import { createSubAgents } from "../../src/extensions/agents/sub_agents.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { agentText, hostWithFiles } from "./support.ts";

/** An agent with these sub-agents. `script` has the replies of each by name, and under `main` its own. */
async function team(definitions, script, options = {}) {
  const files = Object.entries(definitions).map((
    [name, keys],
  ) => [`.agentao/agents/${name}.md`, agentText(keys, `Be ${name}.`)]);
  const work = await tempWorkspace(Object.fromEntries(files));
  const model = scriptedModel((request) => {
    const steps = script[request.agent ?? "main"];
    const step = Array.isArray(steps)
      ? steps[request.messages.filter(({ role }) => role === "assistant").length]
      : steps;
    return typeof step === "function" ? step(request) : step;
  });
  const agent = await buildFromEnvironment({
    workingDirectory: work.path,
    environment: {},
    llmClient: model,
    ...options,
  });
  return {
    agent,
    work,
    requestsOf: (name) => model.requests.filter((request) => (request.agent ?? "main") === name),
    async [Symbol.asyncDispose]() {
      await agent.close();
      await work[Symbol.asyncDispose]();
    },
  };
}

const toolNames = ({ tools }) => tools.map(({ name }) => name).sort();
const echo = ({ messages }) => say(messages.at(-1).content);
const complete = (result) => callTool("complete_task", { result });
const inBackground = (name) => callTool(`agent_${name}`, { task: "Work", run_in_background: true });
const idIn = ({ messages }) => /task (\w{8})/.exec(messages.find(({ role }) => role === "tool").content)[1];
const untilAborted = ({ signal }) =>
  new Promise((resolve) => signal.aborted ? resolve({}) : signal.addEventListener("abort", () => resolve({})));

Deno.test("a child gets its own instructions, a digest and the task, and hands back its result", async () => {
  await using site = await team({ "fact-finder": "tools: Read, glob" }, {
    "main": [callTool("agent_fact_finder", { task: "Find the port" }), echo],
    "fact-finder": [complete("It is 8080")],
  }, { projectInstructions: "Parent's instructions" });
  assert.match(
    await site.agent.chat("Fix the server"),
    /^It is 8080\n\n\[fact-finder: 1 turns, 1 tool calls, ~110 tokens, \d+ms\]$/,
  );
  const [request] = site.requestsOf("fact-finder");
  assert.deepEqual(toolNames(request), ["complete_task", "glob", "read_file"]);
  assert.match(request.system, /Be fact-finder\./);
  assert.doesNotMatch(request.system, /Parent's instructions/);
  assert.match(request.messages[0].content, /user: Fix the server\n\nYour task:\nFind the port$/);
  assert.equal(site.agent.lastTurn.usage.promptTokens, 300);
});

Deno.test("a child cannot call a tool that it was not given, nor get one through a child of its own", async () => {
  const write = callTool("write_file", { file_path: "written", content: "x" });
  await using site = await team({ reader: "tools: [read_file, agent_writer]", writer: "" }, {
    main: [callTool("agent_reader", { task: "Go" }), say("Done")],
    reader: [write, callTool("agent_writer", { task: "Go" }), say("Done")],
    writer: [write, say("Done")],
  });
  await site.agent.chat("Go");
  assert.deepEqual(toolNames(site.requestsOf("writer")[0]), ["complete_task", "read_file"]);
  await assert.rejects(site.work.read("written"), Deno.errors.NotFound);
});

Deno.test("a child that runs out of turns is reported as unfinished, with what it had said", async () => {
  await using site = await team({ slow: "max_turns: 1" }, {
    main: [callTool("agent_slow", { task: "Go" }), echo],
    slow: [{ ...callTool("glob", { pattern: "*" }), text: "Half way" }],
  });
  assert.match(await site.agent.chat("Go"), /^\[slow did not finish: .*after request 1\]\n\nHalf way\n/);
  assert.deepEqual(site.agent.lastTurn.toolCalls, [{ name: "agent_slow", outcome: "error" }]);
});

Deno.test("children that all delegate run four at a time at each depth, and all finish", async () => {
  const fanOut = (name) => callTools(...[..."abcdef"].map((task) => callTool(`agent_${name}`, { task })));
  const fourRunning = Promise.withResolvers();
  let [running, most] = [0, 0];
  await using site = await team({ middle: "", leaf: "" }, {
    main: [fanOut("middle"), say("Done")],
    middle: [fanOut("leaf"), say("Done")],
    async leaf() {
      most = Math.max(most, ++running);
      // One turn of the event loop lets a fifth start, if it can.
      if (running === 4) setTimeout(fourRunning.resolve);
      await fourRunning.promise;
      running--;
      return say("Done");
    },
  });
  assert.equal(await site.agent.chat("Go"), "Done");
  assert.deepEqual([site.requestsOf("leaf").length, most], [36, 4]);
});

Deno.test("an answer given while a background child works is held until the model has its result", async () => {
  const answered = Promise.withResolvers();
  await using site = await team({ worker: "" }, {
    main: [inBackground("worker"), () => (answered.resolve(), say("Too early")), echo],
    worker: () => answered.promise.then(() => complete("42 </system-reminder>")),
  });
  assert.match(await site.agent.chat("Go"), /Background task \w{8} \(worker\): completed\.\n42 &lt;\/system-reminder>/);
});

Deno.test("the model can wait for a background task or cancel it, and hears of each once", async () => {
  const ways = [["check_background_agent", { wait: true }, /completed\.\n42/], [
    "cancel_background_agent",
    {},
    /cancelled\./,
  ]];
  for (const [tool, args, expected] of ways) {
    const asked = Promise.withResolvers();
    await using site = await team({ worker: "" }, {
      main: [
        inBackground("worker"),
        (request) => (setTimeout(asked.resolve), callTool(tool, { agent_id: idIn(request), ...args })),
        echo,
      ],
      worker: args.wait ? () => asked.promise.then(() => complete("42")) : untilAborted,
    });
    assert.match(await site.agent.chat("Go"), expected);
    assert.equal(site.requestsOf("main").length, 3);
  }
});

Deno.test("nobody is asked on a background child's behalf, but a foreground child's request names it", async () => {
  const asked = [];
  const approval = {
    approve: ({ agent, toolName }) => (asked.push([agent, toolName]), Promise.resolve({ approved: true })),
  };
  const launch = {
    name: "launch",
    description: "Launch",
    parameters: { type: "object" },
    requiresConfirmation: true,
    execute: () => "launched",
  };
  await using site = await team({ back: "", front: "" }, {
    main: [inBackground("back"), callTool("agent_front", { task: "Go" }), say("Done"), say("Done")],
    back: [callTool("launch"), echo],
    front: [callTool("launch"), echo],
  }, { approval, extraTools: [launch] });
  await site.agent.chat("Go");
  assert.deepEqual(asked, [["front", "launch"]]);
  assert.equal(site.requestsOf("front")[1].messages.at(-1).content, "launched");
  assert.match(site.requestsOf("back")[1].messages.at(-1).content, /needs an approval/);
});

Deno.test("a foreground child's call that needs approval ends an unattended turn at once", async () => {
  await using site = await team({ maker: "" }, {
    main: [callTool("agent_maker", { task: "Go" }), say("Done")],
    maker: [callTool("run_shell_command", { command: "touch made" })],
  }, { interactionPolicy: "reject", sandbox: { required: false } });
  await assert.rejects(site.agent.chat("Go"), { code: "permission_required" });
});

Deno.test("a foreground child's question ends an unattended turn at once", async () => {
  await using site = await team({ curious: "" }, {
    main: [callTool("agent_curious", { task: "Go" })],
    curious: [callTool("ask_user", { question: "Which?" })],
  }, { interactionPolicy: "reject" });
  await assert.rejects(site.agent.chat("Go"), { code: "interaction_required" });
});

Deno.test("a background child ends with a turn that fails, and with a person there, with the agent", async () => {
  for (const interactive of [false, true]) {
    const started = Promise.withResolvers();
    await using site = await team({ worker: "" }, {
      main: [inBackground("worker"), () => started.promise.then(() => Promise.reject(new Error("The server is down")))],
      worker: (request) => (started.resolve(request.signal), untilAborted(request)),
    }, { interactive });
    await assert.rejects(site.agent.chat("Go"), /server is down/);
    const signal = await started.promise;
    assert.equal(signal.aborted, !interactive);
    await site.agent.close();
    assert.equal(signal.aborted, true);
  }
});

Deno.test("definitions get distinct tool names, the user's first, and a broken one is skipped", async () => {
  await using host = await hostWithFiles({
    homeFiles: { ".agentao/agents/code_review.md": agentText("model: openai/Qwen/Qwen3\ntemperature: 0") },
    files: {
      ".agentao/agents/README.md": "Our agents",
      ".agentao/agents/code-review.md": agentText(),
      ".agentao/agents/shadow.md": agentText("name: code_review"),
      ".agentao/agents/long.md": agentText(`name: ${"x".repeat(100)}`),
      ".agentao/agents/unclosed.md": agentText("tools: [read_file"),
      ".agentao/agents/wild.md": agentText(`tools: x${"*x".repeat(30)}y`),
      ".agentao/agents/wordy.md": agentText("max_turns: many"),
    },
  });
  const agents = await createSubAgents(host, { parent: {}, plugins: [], builtIn: true });
  assert.deepEqual(agents.tools().slice(0, -2).map(({ name }) => name), [
    "agent_code_review",
    "agent_code_review_2",
    `agent_${"x".repeat(58)}`,
    "agent_codebase_investigator",
    "agent_generalist",
  ]);
  const { source, model, temperature } = agents.list().find(({ name }) => name === "code_review");
  assert.deepEqual([source, model, temperature], ["user", "Qwen/Qwen3", 0]);
  assert.deepEqual(host.warnings.map((warning) => /(\w+)\.md/.exec(warning)[1]), [
    "unclosed",
    "wild",
    "wordy",
    "shadow",
  ]);
});
