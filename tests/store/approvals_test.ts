import assert from "node:assert/strict";
import { fileApprovalStore } from "../../src/records/approvals.ts";
import { workspaceKey } from "../../src/records/files.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { fixture } from "./events.ts";

const rule = (command) => ({ tool: "run_shell_command", action: "allow", args: { command } });
const storeIn = (home, workingDirectory = "/project") =>
  fileApprovalStore({ workingDirectory, agentaoHome: home.path });
const fileOf = (workspace) => `approvals/${workspaceKey(workspace)}.jsonl`;
const stored = Deno.readTextFileSync(fixture("sessions/approvals-version-1.jsonl"));

Deno.test("approvals are kept once each, owner-only, for their workspace alone", async () => {
  await using home = await tempWorkspace();
  for (const command of ["a", "b", "a"]) await storeIn(home).add(rule(command));
  assert.deepEqual(await storeIn(home).list(), [rule("a"), rule("b")]);
  assert.deepEqual(await storeIn(home, "/other/project").list(), []);
  assert.equal(Deno.statSync(home.at(fileOf("/project"))).mode & 0o777, 0o600);
});

Deno.test("the version 1 fixture opens, and a torn line after it loses no later approval", async () => {
  await using home = await tempWorkspace({ [fileOf("/project")]: `${stored}{"version":1,"wor` });
  await storeIn(home).add(rule("b"));
  assert.deepEqual(await storeIn(home).list(), [rule("^npm test$"), rule("b")]);
});

Deno.test("a workspace whose name hashes like another's gets none of its approvals", async () => {
  await using home = await tempWorkspace({ [fileOf("/other")]: stored });
  assert.deepEqual(await storeIn(home, "/other").list(), []);
});

Deno.test("approvals of a newer version are refused", async () => {
  await using home = await tempWorkspace({ [fileOf("/project")]: '{"version":2}\n' });
  await assert.rejects(storeIn(home).list(), /format version 2/);
});
