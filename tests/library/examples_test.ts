import assert from "node:assert/strict";
import { noLandlock } from "../sandbox/support.ts";
import { callTool, callTools, say } from "../support/model_server.ts";
import { finished, project, root } from "../support/program.ts";
import { deno, FLAGS, start } from "./support.ts";

const example = (name) => `${root}examples/hosts/${name}.ts`;
const CONFIG = ["--config", `${root}deno.json`];
const within = (site) => ({ cwd: site.work.path, clearEnv: true, env: site.environment });

Deno.test("the ticket service sorts a ticket with its own tools, and reports a model that fails", async () => {
  await using site = await project({
    replies: [
      callTools(callTool("search_articles", { word: "invoice" }), callTool("assign", { team: "billing" })),
      say("See Billing"),
    ],
  });
  await using service = start(["-A", ...CONFIG], example("tickets"), {
    ...within(site),
    args: ["0"],
    stderr: "inherit",
  });
  const output = service.stdout.getReader();
  const { value } = await output.read();
  const [url] = /http\S+/.exec(new TextDecoder().decode(value));
  const post = async (body) => await (await fetch(url, { method: "POST", body })).json();

  assert.deepEqual(await post("Where is my invoice?"), { queue: "billing", draft: "See Billing" });
  assert.deepEqual(site.server.requests[0].body.tools.map((tool) => tool.function.name), ["assign", "search_articles"]);
  assert.match(site.server.toolResults()[0], /under Settings/);
  assert.deepEqual(await post("Another"), { error: "runtime_error" });
  await output.cancel();
});

Deno.test("the workbench writes its report in memory, in a process that may not write", async () => {
  const files = { "sales.csv": "region,units\nnorth,7\n", "other.csv": "north,private" };
  await using site = await project({
    files,
    replies: [
      callTool("search_file_content", { pattern: "north" }),
      callTool("write_file", { file_path: "report.md", content: "North sold 7" }),
      say("Done"),
    ],
  });
  const ended = await deno(["-REN", ...CONFIG], example("workbench"), { ...within(site), args: ["sales.csv", "Who?"] });
  assert.deepEqual(ended, { code: 0, stdout: "North sold 7\n", stderr: "" });
  assert.match(site.server.toolResults()[0], /north,7/);
  assert.doesNotMatch(site.server.toolResults()[0], /private/);
  assert.deepEqual(await site.work.contents(), files);
});

Deno.test("the approval flow asks a person only about what its rules leave open", { ignore: noLandlock }, async () => {
  const commands = ["make test", "touch granted", "touch refused", "touch unanswered"];
  await using site = await project({
    replies: [...commands.map((command) => callTool("run_shell_command", { command })), say("Done")],
  });
  const child = start(["-A", ...CONFIG], example("approval"), { ...within(site), args: [".", "Go"], stdin: "piped" });
  await new Blob(["yes\nno\n"]).stream().pipeTo(child.stdin);
  const { stdout, stderr } = await finished(child);
  assert.deepEqual(stdout.trimEnd().split("\n"), [
    'approved by rule: {"command":"make test","timeout":600}',
    'approved by person: {"command":"touch granted","timeout":600}',
    'refused by person: {"command":"touch refused","timeout":600}',
    'refused by person: {"command":"touch unanswered","timeout":600}',
    "Done",
  ], stderr);
  assert.deepEqual(await site.work.contents(), { granted: "" });
});

Deno.test("the manual's examples run, with the flags that it gives", { ignore: noLandlock }, async () => {
  const manual = await Deno.readTextFile(`${root}docs/embedding.md`);
  assert.deepEqual(/^deno run ([^]*?) main\.ts$/m.exec(manual)[1].match(/--\S+/g), [
    ...FLAGS,
    "--node-modules-dir=none",
  ]);
  const examples = Array.from(manual.matchAll(/^```ts\n([^]*?)^```$/gm), ([, code]) => code);
  assert.ok(examples.length > 0);
  await using site = await project({ replies: () => say("Done") });
  const names = examples.map((_, index) => site.home.at(`example_${index}.ts`));
  for (const [index, code] of examples.entries()) {
    const local = code.replaceAll("./agentao/", root).replaceAll("http://localhost:11434/v1", site.server.url);
    await Deno.writeTextFile(names[index], local);
  }
  // One process runs them all, one after the other. A line that ends in `// prints ...` says what it prints.
  await site.home.write({ "all.ts": names.map((name) => `await import("${name}");`).join("\n") });
  const { stdout, stderr } = await deno([...FLAGS, "--no-config"], site.home.at("all.ts"), within(site));
  assert.equal(stderr, "");
  assert.deepEqual(stdout.trimEnd().split("\n"), manual.match(/(?<=\/\/ prints ).*/g));
});
