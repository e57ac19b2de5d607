import { callTool, callTools, say } from "../support/model_server.ts";
import { program } from "../support/program.ts";
import { lacks, outside } from "../sandbox/support.ts";

export const isRoot = Deno.uid() === 0;
export const NOBODY = { uid: 65534, gid: 65534 };

/** Only root can become another user, who has to reach the program. Its source needs root's cache of packages. */
const canBeNobody = isRoot && Deno.env.has("AGENTAO_TEST_PROGRAM") &&
  await Promise.try(() =>
    new Deno.Command(program[0], { args: [...program.slice(1), "--version"], cwd: "/", clearEnv: true, ...NOBODY })
      .output()
  ).then(({ success }) => success, () => false);

/** `as` holds the options that start a process as that user. */
export const USERS = [
  { name: "root", as: {}, ignore: !isRoot },
  { name: "an ordinary user", as: isRoot ? NOBODY : {}, ignore: isRoot && !canBeNobody },
];

/** Whether a test can make user and network namespaces of its own. Older versions of `unshare` lack these options. */
export const mayUnshare = () =>
  !lacks("unshare") &&
  new Deno.Command("unshare", { args: ["--map-user=0", "--map-group=0", "--net", "true"] }).outputSync().success;

export async function giveTo({ uid, gid }, ...folders) {
  if (uid) await outside(`chown -R ${uid}:${gid} ${folders.map(({ path }) => `'${path}'`).join(" ")}`, "/");
}

/** A spec under which every command is allowed by rule. */
export const allowingCommands = (more = {}) => ({
  prompt: "Go",
  permission_mode: "workspace-write",
  permissions: { allow: [{ tool: "run_shell_command" }] },
  ...more,
});

/** A model that runs these commands and is then done. */
export const running = (...commands) => [
  callTools(...commands.map((command) => callTool("run_shell_command", { command }))),
  say("Done"),
];
