import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { absolutePath, isWithin } from "../../base/paths.ts";
import { inspectCheckout } from "../../config/checkout.ts";
import { type Configuration, loadConfiguration, mergeSandboxSettings } from "../../config/configuration.ts";
import { fingerprintProject, reasonToDistrust } from "../../config/trust.ts";
import { removeTree } from "../../os/file_writes.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { credentialStores } from "../../policy/protected_paths.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import type { Relocation } from "../workspaces/copy/relocation.ts";

export type WorkspaceOptions = { out: string; environment: Environment; isolated?: boolean; trustProject?: boolean };

/** `setup` writes in any mode, and MCP servers run outside the sandbox. */
export function canWrite({ permission_mode, setup, mcp_servers }: ResolvedSpec): boolean {
  return !["read-only", "plan"].includes(permission_mode) || setup.length + Object.keys(mcp_servers).length > 0;
}

/** The user's workspace that a spec names, from which a task's own is made. */
export class SourceWorkspace {
  readonly configuration: Configuration;
  readonly #spec: ResolvedSpec;
  readonly #options: WorkspaceOptions;
  /** What is copied: the whole checkout, since builds and git need more than the working directory. */
  readonly top: string;
  readonly cwd: string;

  private constructor(spec: ResolvedSpec, options: WorkspaceOptions, configuration: Configuration) {
    this.configuration = configuration;
    this.#spec = spec;
    this.cwd = spec.cwd;
    this.#options = options;
    this.top = findCheckout(spec.cwd)?.top ?? spec.cwd;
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
    const overlaps = (path: string) => !isWithin(path, this.top) && (isWithin(out, path) || isWithin(path, out));
    const reaching = canWrite(this.#spec) && this.#writable().find(overlaps);
    if (reaching) {
      throw new Error(`sandbox.writable opens ${reaching}, so tasks could change the results in --out ${out}`);
    }
  }

  /** What a copy lacks. The sandbox hides these by their paths, so a copy of one would be readable. */
  get pathsLeftOut(): string[] {
    const { configuration, configuration: { agentaoHome } } = this;
    const hidden = credentialStores(configuration, mergeSandboxSettings(configuration, this.#spec.sandbox));
    return [this.#options.out, ...hidden, ...agentaoHome ? [agentaoHome] : []].map(resolveLinks);
  }

  /** The search for `.env` goes upwards. From a copy in this folder it must find what it finds from the original. */
  async linkEnvFile(folder: string): Promise<void> {
    const envFile = (await inspectCheckout(this.cwd, () => {})).envFile?.path;
    const link = join(folder, ".env");
    removeTree(link);
    if (envFile) Deno.symlinkSync(envFile, link);
    else Deno.writeTextFileSync(link, "");
  }

  /** The spec, with each path into the workspace leading into the copy. Plugins and servers stay the original's. */
  specForCopy(spec: ResolvedSpec, relocation: Relocation): ResolvedSpec {
    const { cwd, prompt, instructions, parameters, env, attachments, setup, verify, changes } = spec;
    const fields = { cwd, prompt, instructions, parameters, env, attachments, setup, verify, changes };
    const moved = <T>(value: T): T =>
      JSON.parse(
        JSON.stringify(value),
        (_key, member) => typeof member === "string" ? relocation.text(member) : member,
      );
    const writable = moved(this.#writable());
    return {
      ...spec,
      ...moved(fields),
      sandbox: { ...spec.sandbox, ...writable.length > 0 && { writable } },
    };
  }

  /**
   * A copy inherits the project's trust while the trusted files are identical. An interrupted task may have edited
   * them.
   */
  async isCopyTrusted(relocation: Relocation): Promise<boolean> {
    if (this.#options.trustProject) return true;
    if (await reasonToDistrust(this.configuration) !== undefined) return false;
    const [trusted, copied] = await Promise.all([this.cwd, relocation.text(this.cwd)].map(fingerprintProject));
    return Object.keys({ ...trusted, ...copied }).every((path) => trusted![path] === copied![path]);
  }

  #writable(): string[] {
    const paths = this.#spec.sandbox.writable ?? this.configuration.settings.sandbox?.writable ?? [];
    return paths.map((path) => resolveLinks(absolutePath(path, this.configuration)));
  }
}
