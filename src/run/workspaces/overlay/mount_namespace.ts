// A mount namespace that outlives the programs in it, so that overlays can come and go under one that keeps running.
import { oneLine } from "../../../base/text.ts";
import { capturedText } from "../../../os/process/output_capture.ts";
import {
  type RunningProcess,
  runProcess,
  startProcess,
  SYSTEM_PATH,
  systemProgram,
} from "../../../os/process/process.ts";

/**
 * `delete` makes a whiteout at `target`. The `source` of an overlay is the folder that holds its layers, under the names
 * that `MOUNTING` gives.
 */
export type MountStep = { kind: "delete" | "bind" | "overlay"; source?: string; target: string };

/** No path appears in a mount option, where a comma or a colon in it would be misread. */
const MOUNTING = `
set -e
while [ $# != 0 ]; do
  case $1 in
    delete) [ -c "$3" ] || mknod "$3" c 0 0 ;;
    bind) mount -n --bind "$2" "$3" ;;
    overlay) cd "$2"; mount -n -t overlay -o userxattr,lowerdir=deleted:setup:source,upperdir=upper,workdir=work overlay "$3" ;;
  esac
  shift 3
done`;

/** Tells the id under which /proc knows it, and lives until its input ends, as that does when we are killed. */
const HOLDING = 'read -r id rest </proc/self/stat; echo "$id"; read -r rest';

export class MountNamespace implements AsyncDisposable {
  readonly #holder: RunningProcess;
  readonly #holderId: number;
  #isGone = false;

  private constructor(holder: RunningProcess, holderId: number) {
    this.#holder = holder;
    this.#holderId = holderId;
    holder.exited.then(() => this.#isGone = true);
  }

  static async open(): Promise<MountNamespace> {
    const unshare = [systemProgram("unshare"), ...Deno.uid() === 0 ? [] : ["--map-root-user"], "--mount"];
    const holder = startProcess({ argv: [...unshare, "/bin/sh", "-c", HOLDING, "agentao-overlay"], cwd: "/", env: {} });
    const errorOutput = new Response(holder.stderr).text();
    for await (const line of holder.stdout) return new MountNamespace(holder, Number(new TextDecoder().decode(line)));
    await holder.stop();
    throw new Error(oneLine(await errorOutput, 200));
  }

  get isGone(): boolean {
    return this.#isGone;
  }

  /** The command line that runs another in here. An ordinary user is root only for the mounts, and has the usual ids in it. */
  commandFor(argv: readonly string[]): string[] {
    const asUser = [systemProgram("unshare"), `--map-user=${Deno.uid()}`, `--map-group=${Deno.gid()}`];
    return this.#asRoot([...Deno.uid() === 0 ? [] : asUser, ...argv]);
  }

  mount(steps: readonly MountStep[]): Promise<void> {
    const words = steps.flatMap(({ kind, source = "", target }) => [kind, source, target]);
    return this.#run(this.#asRoot(["/bin/sh", "-c", MOUNTING, "agentao-overlay", ...words]));
  }

  /** It fails while any process has a file or its working directory in one of the mounts. */
  unmount(steps: readonly MountStep[]): Promise<void> {
    const targets = steps.filter(({ kind }) => kind !== "delete").map(({ target }) => target).reverse();
    return this.#run(this.#asRoot([systemProgram("umount"), "-n", "--", ...targets]));
  }

  /** Runs a system program in here, and throws what it said if it fails. */
  run(argv: readonly string[]): Promise<void> {
    return this.#run(this.commandFor(argv));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#holder.stop();
  }

  #asRoot(argv: readonly string[]): string[] {
    // Its id could by now be that of a process in another namespace.
    if (this.#isGone) throw new Error("The process that held the overlay's mount namespace has ended");
    const user = Deno.uid() === 0 ? [] : ["--user", "--preserve-credentials"];
    return [
      systemProgram("nsenter"),
      `--target=${this.#holderId}`,
      ...user,
      "--mount",
      "--root",
      "--wd",
      "--",
      ...argv,
    ];
  }

  async #run(argv: readonly string[]): Promise<void> {
    const { exitCode, stderr } = await runProcess({ argv, cwd: "/", env: { PATH: SYSTEM_PATH } });
    if (exitCode !== 0) throw new Error(oneLine(capturedText(stderr), 200));
  }
}
