import { loadSpec } from "../../src/run/spec/load.ts";
import { scriptedModel } from "../../testing.ts";
import { outputOf } from "../e2e/batch_support.ts";
import { say } from "../support/model_server.ts";

export function sh(cwd, script) {
  const env = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_AUTHOR_NAME: "test", GIT_COMMITTER_NAME: "test", EMAIL: "t@test" };
  return outputOf(["sh", "-ec", script], { cwd, env });
}

/** All that a restore must bring back, as the system's own tools see it. */
export function describeTree(folder) {
  return sh(
    folder,
    `find . ! -type l -printf '%p %y %m %Ts\\n' -o -printf '%p %l\\n' | sort; find . -type f -exec cksum {} + | sort`,
  );
}

/** Runs a try whose whole work is one command. */
export async function runCommandIn(workspace, cwd, environment, command) {
  const value = { prompt: "Work.", cwd, setup: [command], sandbox: { required: false } };
  const spec = await loadSpec({ source: { value }, overrides: {}, parameters: {}, processDirectory: cwd });
  return await workspace.run(spec, { environment, llmClient: scriptedModel([say("Done.")]) });
}
