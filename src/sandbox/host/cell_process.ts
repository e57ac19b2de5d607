// Without privileges, mounting takes a user namespace, which only a process with a single thread can make. So there the
// cell's Worker runs in a process of its own that `unshare` starts in one, and then does all that it does for root.
import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { messageOf } from "../../core/errors.ts";
import { cellWorkerUrl } from "../../libs/assets.ts";
import { type RunningProcess, startProcess, systemProgram } from "../../os/process/process.ts";
import { findSetsid } from "../../os/process/setsid.ts";
import { CELL_ARGUMENT, exchangeMessages, relayCell } from "../linux/cell_relay.ts";
import { cellPermissions, type Confinement } from "../plan/confinement.ts";

/** What tells Deno where it has cached our source, if that came from a registry. */
const CACHE_VARIABLES = ["DENO_DIR", "XDG_CACHE_HOME", "HOME"];

/** Stands in for the cell's Worker. */
export class CellProcess {
  onmessage: ((event: MessageEvent) => unknown) | null = null;
  onerror: ((event: ErrorEvent) => unknown) | null = null;
  readonly #process: RunningProcess;
  readonly postMessage: (message: unknown) => void;
  readonly #ended: Promise<void>;

  constructor(confinement: Confinement, environment: Environment) {
    const ids = confinement.mounts?.access === "process" ? ["--map-current-user", "--keep-caps"] : ["--map-root-user"];
    // The user's cache is the last resort, since it may lie where commands can write.
    const cache = cellWorkerUrl.protocol === "file:"
      ? { DENO_DIR: join(confinement.privateFolder, "cell-cache") }
      : Object.fromEntries(Object.entries(environment).filter(([name]) => CACHE_VARIABLES.includes(name)));
    const { stdin, stdout, stderr } = this.#process = startProcess({
      argv: [systemProgram("unshare"), ...ids, ...relayCommand(cellPermissions(confinement))],
      setsid: findSetsid(),
      cwd: "/",
      env: { ...cache, DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" },
    });
    const receive = (data: unknown) => this.onmessage?.(new MessageEvent("message", { data }));
    const { send, ended } = exchangeMessages({ readable: stdout, writable: stdin }, receive);
    this.postMessage = send;
    this.#ended = Promise.all([new Response(stderr).text(), ended])
      .then(([errorOutput]) => errorOutput.trim().split("\n")[0] || "its process ended", messageOf)
      .then((message) => void this.onerror?.(new ErrorEvent("error", { message })));
  }

  async terminate(): Promise<void> {
    this.onerror = null;
    await this.#process.stop();
    await this.#ended;
  }
}

function relayCommand(permissions: Deno.PermissionOptions): string[] {
  const [url, grants] = [JSON.stringify(cellWorkerUrl), JSON.stringify(permissions)];
  if (Deno.build.standalone) return [Deno.execPath(), CELL_ARGUMENT, grants];
  const flags = ["--no-config", "--no-lock", "--cached-only", "--unstable-worker-options"];
  return [Deno.execPath(), "eval", ...flags, `await (${relayCell})(${url}, ${grants}, ${exchangeMessages})`];
}
