// Where a task works: in the workspace itself if it cannot write, else in a copy that is configured like the original.
import { basename, join, relative } from "node:path";
import type { Environment } from "../../base/json.ts";
import { absolutePath, isWithin } from "../../base/paths.ts";
import { inspectCheckout } from "../../config/checkout.ts";
import { type Configuration, loadConfiguration, mergeSandboxSettings } from "../../config/configuration.ts";
import { fingerprintProject, reasonToDistrust } from "../../config/trust.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { credentialStores } from "../../policy/protected_paths.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { type CopyOptions, copyTree, initEmptyRepository } from "./tree.ts";

export type WorkspaceOptions = { out: string; environment: Environment; isolated?: boolean; trustProject?: boolean };

/** `setup` writes in any mode, and MCP servers run outside the sandbox. */
export function canWrite({ permission_mode, setup, mcp_servers }: ResolvedSpec): boolean {
  return !["read-only", "plan"].includes(permission_mode) || setup.length + Object.keys(mcp_servers).length > 0;
}

/** The user's workspace that a spec names, from which a task's copy is made. */
export class SourceWorkspace {
  readonly configuration: Configuration;
  readonly #spec: ResolvedSpec;
  readonly #options: WorkspaceOptions;
  /** What is copied: the whole checkout, since builds and git need more than the working directory. */
  readonly #top: string;

  private constructor(spec: ResolvedSpec, options: WorkspaceOptions, configuration: Configuration) {
    this.configuration = configuration;
    this.#spec = spec;
    this.#options = options;
    this.#top = findCheckout(spec.cwd)?.top ?? spec.cwd;
  }

  static async load(spec: ResolvedSpec, options: WorkspaceOptions): Promise<SourceWorkspace> {
    // Configuration warnings are dropped here, since the task's own run reports them.
    const request = { ...options, workingDirectory: spec.cwd, provider: spec.provider };
    return new SourceWorkspace(spec, options, await loadConfiguration(request));
  }

  /** Throws if a task could reach the results, or if they would take the workspace's place. */
  checkApartFromResults(): void {
    const { out } = this.#options;
    if (isWithin(this.#spec.cwd, out)) throw new Error(`--out ${out} holds the working directory; name another folder`);
    const overlaps = (path: string) => !isWithin(path, this.#top) && (isWithin(out, path) || isWithin(path, out));
    const reaching = canWrite(this.#spec) && this.#writable().find(overlaps);
    if (reaching) {
      throw new Error(`sandbox.writable opens ${reaching}, so tasks could change the results in --out ${out}`);
    }
  }

  async copyInto(work: string, copying: Omit<CopyOptions, "leaveOut">): Promise<void> {
    const { configuration } = this;
    const { cwd, sandbox } = this.#spec;
    const { agentaoHome } = configuration;
    // The sandbox hides these by their paths, so a copy of one would be readable.
    const hidden = credentialStores(configuration, mergeSandboxSettings(configuration, sandbox));
    const leaveOut = new Set([this.#options.out, ...hidden, ...agentaoHome ? [agentaoHome] : []].map(resolveLinks));
    const top = this.#pathInCopy(this.#top, work);
    await copyTree(this.#top, top, { ...copying, leaveOut });
    if (findCheckout(top) && !findCheckout(cwd)) initEmptyRepository(top);

    // The search for `.env` goes upwards. From the copy it must find what it finds from the original, and no other.
    const envFile = (await inspectCheckout(cwd, () => {})).envFile?.path;
    if (envFile) Deno.symlinkSync(envFile, join(work, ".env"));
    else Deno.writeTextFileSync(join(work, ".env"), "");
  }

  /** The spec, with each path into the workspace leading into the copy. */
  specForCopy(work: string): ResolvedSpec {
    const spec = this.#spec;
    const moved = (path: string) => this.#pathInCopy(path, work);
    const movedGlob = (glob: string): string =>
      glob.startsWith("!") ? `!${movedGlob(glob.slice(1))}` : glob.startsWith(spec.cwd) ? moved(glob) : glob;
    const isResult = (path: string) => isWithin(path, this.#options.out);
    const writable = this.#writable().map(moved);
    return {
      ...spec,
      cwd: moved(spec.cwd),
      attachments: spec.attachments.map((path) => isResult(path) ? path : moved(path)),
      sandbox: { ...spec.sandbox, ...writable.length > 0 && { writable } },
      changes: spec.changes &&
        { ...spec.changes, within: spec.changes.within?.map(movedGlob), ignore: spec.changes.ignore?.map(movedGlob) },
      verify: spec.verify && { ...spec.verify, protect: spec.verify.protect.map(movedGlob) },
    };
  }

  /**
   * A copy inherits the project's trust while the trusted files are identical. An interrupted task may have edited
   * them.
   */
  async isCopyTrusted(work: string): Promise<boolean> {
    if (this.#options.trustProject) return true;
    if (await reasonToDistrust(this.configuration) !== undefined) return false;
    const { cwd } = this.#spec;
    const [trusted, copied] = await Promise.all([cwd, this.#pathInCopy(cwd, work)].map(fingerprintProject));
    return Object.keys({ ...trusted, ...copied }).every((path) => trusted![path] === copied![path]);
  }

  #writable(): string[] {
    const paths = this.#spec.sandbox.writable ?? this.configuration.settings.sandbox?.writable ?? [];
    return paths.map((path) => resolveLinks(absolutePath(path, this.configuration)));
  }

  /** The copy keeps the folder's name, since some tools take the project's name from it. */
  #pathInCopy(path: string, work: string): string {
    return isWithin(path, this.#top) ? join(work, "copy", basename(this.#top), relative(this.#top, path)) : path;
  }
}
