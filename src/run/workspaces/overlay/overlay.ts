// A workspace that has the source's own path, in a mount namespace in which every write goes to a folder of ours.
import { dirname, join, relative } from "node:path";
import { type Environment, tryParseExactJson } from "../../../base/json.ts";
import { isWithin, parentsOf } from "../../../base/paths.ts";
import { messageOf } from "../../../core/errors.ts";
import type { Places } from "../../../core/places.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../../os/file_writes.ts";
import { tryLstat, unlessFailing } from "../../../os/files.ts";
import { ownsProcess } from "../../../os/process/own_process.ts";
import { resolveLinks } from "../../../os/real_paths.ts";
import { readMountTable } from "../../../sandbox/linux/mount_table.ts";
import { probeMachine } from "../../../sandbox/plan/machine.ts";
import type { Envelope } from "../../envelope.ts";
import type { ResolvedSpec } from "../../spec/types.ts";
import type { TaskOptions } from "../../task_run.ts";
import { foldersAround } from "../scope.ts";
import { hiding } from "../workspace.ts";
import { MountNamespace, type MountStep } from "./mount_namespace.ts";
import type { OverlayProcesses } from "./parent.ts";
import type { ChildRequest, UpperLayer } from "./protocol.ts";

export type OverlayOptions = {
  places: Pick<Places, "workingDirectory" | "agentaoHome">;
  /** Holds the checkpoints and results of this run and of others. Tools cannot read it, and in the workspace it does not show. */
  ownFolder: string;
  /** The folder of an overlay whose changes this one starts with. That one must not run again. */
  above?: string;
  processes: OverlayProcesses;
};

/** After a kill, a run finds these by the workspace's path, which an overlay shares with the source and other overlays. */
const RECORDS_BY_PATH = ["set-aside", "sessions/running"];

export class Overlay {
  readonly layers: UpperLayer[];
  readonly #folder: string;
  readonly #options: OverlayOptions;

  /** It writes nothing yet. `folder` lies outside the workspace. One that an earlier overlay left is taken up as it is. */
  constructor(folder: string, options: OverlayOptions) {
    this.#folder = folder;
    this.#options = options;
    this.layers = foldersAround(options.places.workingDirectory).map((root, index) => ({
      root,
      upper: join(folder, `root-${index}`, "upper"),
    }));
  }

  /** Why no overlay can be had here, if none can. It finds that out by mounting one in `folder`, and writing to it. */
  static async findObstacle(
    folder: string,
    options: OverlayOptions,
    environment: Environment,
  ): Promise<string | undefined> {
    if (!ownsProcess()) return "only the agentao program can start a run in another process";
    // In a user namespace, root would lose its rights over other users' files.
    const { access } = probeMachine(environment).mountAccess() ?? {};
    if (!access || (Deno.uid() === 0 && access !== "thread")) return "this machine gives no mount namespace";
    const overlay = new Overlay(folder, options);
    const isCovered = (path: string) => overlay.layers.some(({ root }) => isWithin(path, root));
    const { agentaoHome, workingDirectory } = options.places;
    if (agentaoHome && isCovered(resolveLinks(agentaoHome))) return `${agentaoHome} is inside the workspace`;
    const isRoot = (path: string) => overlay.layers.some(({ root }) => root === path);
    const inner = readMountTable().find(({ path }) => isCovered(path) && !isRoot(path));
    if (inner) return `an overlay would not show what is mounted at ${inner.path}`;
    try {
      using passage = overlay.#openPassage();
      if (passage && isCovered(passage.path)) return "the temp folder is inside the workspace";
      // A user namespace cannot change the files of another user or group, and this shows it.
      const write = ["sh", "-c", 'mkdir "$0" && rmdir "$0"', join(workingDirectory, `.agentao-${crypto.randomUUID()}`)];
      await using namespace = await MountNamespace.open();
      await namespace.mount(overlay.#steps(passage?.path));
      await namespace.run(write);
    } catch (error) {
      return `no overlay can be mounted: ${messageOf(error)}`;
    } finally {
      removeTree(folder);
    }
  }

  /** With `setUpInto`, the folder of a `SharedSetup`, it runs only the setup. */
  async run(spec: ResolvedSpec, given: TaskOptions, setUpInto?: string): Promise<Envelope> {
    const { checkpoint, signal, onEvent, llmClient, environment = Deno.env.toObject(), ...options } = given;
    if (llmClient) throw new Error("A run in an overlay cannot use the caller's model client");
    const { ownFolder } = this.#options;
    using passage = this.#openPassage();
    const request: ChildRequest = {
      spec: hiding(spec, [ownFolder]),
      options: { ...options, environment },
      checkpointFolder: checkpoint?.folder,
      setUpInto,
      layers: this.layers,
      processDirectory: Deno.cwd(),
    };
    const throughPassage = (_key: string, value: unknown) =>
      passage && typeof value === "string" && `${value}/`.startsWith(`${ownFolder}/`)
        ? passage.path + value.slice(ownFolder.length)
        : value;
    const rerouted = tryParseExactJson(JSON.stringify(request, throughPassage)) as unknown as ChildRequest;
    return await this.#options.processes.run(this.#steps(passage?.path), rerouted, { signal, onEvent });
  }

  /** An empty folder at which the child finds `ownFolder`, if the overlay covers that. */
  #openPassage(): (Disposable & { path: string }) | undefined {
    if (!this.layers.some(({ root }) => isWithin(this.#options.ownFolder, root))) return undefined;
    const path = resolveLinks(Deno.makeTempDirSync({ prefix: "agentao-results-" }));
    return { path, [Symbol.dispose]: () => void unlessFailing(() => Deno.removeSync(path)) };
  }

  /** The mounts that make this overlay. */
  #steps(passage: string | undefined): MountStep[] {
    const { ownFolder, places: { agentaoHome } } = this.#options;
    const steps: MountStep[] = passage ? [{ kind: "bind", source: ownFolder, target: passage }] : [];
    for (const name of agentaoHome ? RECORDS_BY_PATH : []) {
      const [own, usual] = [join(this.#folder, "records", name), join(agentaoHome!, name)];
      Deno.mkdirSync(own, { recursive: true, mode: OWNER_ONLY_FOLDER });
      unlessFailing(() => Deno.mkdirSync(usual, { recursive: true, mode: OWNER_ONLY_FOLDER }));
      if (tryLstat(usual)) steps.push({ kind: "bind", source: own, target: usual });
    }
    // The checkout comes last, since it may cover the folders of the other layers.
    for (const layer of this.layers.toReversed()) steps.push(...this.#prepare(layer));
    return steps;
  }

  /** Creates the folders of one mount unless they exist, and gives its steps. */
  #prepare({ root, upper }: UpperLayer): MountStep[] {
    const { ownFolder, above } = this.#options;
    const folder = dirname(upper);
    const at = (name: string) => join(folder, name);
    const covered = isWithin(ownFolder, root) ? relative(root, ownFolder) : undefined;
    if (!tryLstat(at("source"))) {
      removeTree(folder);
      for (const name of ["work", "deleted"]) Deno.mkdirSync(at(name), { recursive: true });
      makeFolderLike(root, upper);
      for (const parent of covered ? parentsOf(covered) : []) {
        makeFolderLike(join(root, parent), at(`deleted/${parent}`));
      }
      if (above) Deno.symlinkSync(join(above, relative(this.#folder, upper)), at("setup"));
      else Deno.mkdirSync(at("setup"));
      Deno.symlinkSync(root, at("source"));
    }
    const mounting: MountStep = { kind: "overlay", source: folder, target: root };
    return covered ? [{ kind: "delete", target: at(`deleted/${covered}`) }, mounting] : [mounting];
  }
}

/** A folder in an overlay has the mode and the owner of its topmost layer. */
function makeFolderLike(original: string, path: string): void {
  const { mode, uid, gid } = Deno.statSync(original);
  Deno.mkdirSync(path, { recursive: true });
  unlessFailing(() => Deno.chownSync(path, uid, gid));
  Deno.chmodSync(path, mode!);
}
