// The cell's part in starting a holder, which is described in `../linux/holder_command.ts`.
import { findProgram, startProcess } from "../../os/process/process.ts";

/** How to start the process that lives in the commands' network namespace. */
export type HolderLaunch = { argv: string[]; systemPath: string; userNamespace: boolean; cacheFolder: string };

export type Holder = {
  pid: number;
  /** What a command line must begin with to enter the namespace. */
  launcher: string[];
  /** Rejects if the namespace could not be set up, or is gone. */
  ready(): Promise<void>;
  stop(): Promise<void>;
};

/**
 * An ordinary user gets a network namespace only inside a user namespace, which a process with threads cannot enter.
 * So a child makes both and holds them. It is the cell's child because `nsenter` can only reach into its own Landlock
 * domain, and from there it cannot write its id maps, so `mapIds` asks the host to.
 */
export function startHolder(launch: HolderLaunch, mapIds: (pid: number) => Promise<void>): Holder {
  const { argv, systemPath, userNamespace, cacheFolder } = launch;
  const program = (name: string) => findProgram(name, systemPath) ?? name;
  const awaitMaps = ["/bin/sh", "-c", 'echo && read -r _ && exec "$@"', "sh"];
  const holder = startProcess({
    argv: userNamespace ? [program("unshare"), "--user", "--net", "--keep-caps", ...awaitMaps, ...argv] : argv,
    cwd: "/",
    env: { DENO_DIR: cacheFolder, DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" },
  });
  const errorOutput = new Response(holder.stderr).text();
  const lines = holder.stdout.getReader();
  let exited = false;
  holder.exited.then(() => exited = true);

  async function nextLine() {
    if ((await lines.read()).done) throw new Error((await errorOutput).trim().split("\n")[0] || "its helper ended");
  }
  async function setUp() {
    if (userNamespace) {
      await nextLine();
      await mapIds(holder.pid);
      await holder.stdin.getWriter().write(Uint8Array.of(10));
    }
    await nextLine();
  }
  const setUpDone = setUp();
  setUpDone.catch(() => {});

  return {
    pid: holder.pid,
    launcher: userNamespace
      ? [program("nsenter"), `--target=${holder.pid}`, "--user", "--net", "--preserve-credentials", "--"]
      : [],
    stop: () => holder.stop(0),
    async ready() {
      await setUpDone;
      if (exited) throw new Deno.errors.BrokenPipe("its helper was ended");
    },
  };
}
