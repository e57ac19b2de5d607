import type { JsonObject } from "../base/json.ts";
import type { Awaitable } from "../base/time.ts";
import { updateJsonFile } from "../config/documents/documents.ts";
import type { Agentao } from "../host/agentao.ts";
import { writePrivateText } from "../os/file_writes.ts";
import { readText, unlessMissing } from "../os/files.ts";
import { checkedProjectPath, projectPath } from "../os/project_folder.ts";

/** Reads and writes the workspace's `.agentao` folder. That happens outside the sandbox, so symlinks are refused. */
export class ProjectFiles {
  readonly #agent: Agentao;

  constructor(agent: Agentao) {
    this.#agent = agent;
  }

  /** `name` is relative to `.agentao`, with slashes. */
  path(name: string): string {
    return checkedProjectPath(this.#agent.workingDirectory, ...name.split("/"));
  }

  read(name: string): string | undefined {
    return readText(this.path(name));
  }

  /**
   * Runs work that writes or removes this file. The sandbox would otherwise revert that as a shell command's change.
   */
  change(name: string, work: (path: string) => Awaitable<unknown>): Promise<unknown> {
    const agent = this.#agent;
    return agent.changeControlFiles(() => work(this.path(name)), [projectPath(agent.workingDirectory, name)]);
  }

  async write(name: string, text: string): Promise<void> {
    await this.change(name, (path) => writePrivateText(path, this.#agent.mask(text)));
  }

  writeJson(name: string, value: object): Promise<void> {
    return this.write(name, `${JSON.stringify(value, null, 2)}\n`);
  }

  async updateJson(name: string, update: (current: JsonObject) => JsonObject): Promise<void> {
    await this.change(name, (path) => updateJsonFile(path, update));
  }

  async remove(name: string): Promise<void> {
    await this.change(name, (path) => unlessMissing(() => Deno.removeSync(path)));
  }

  /**
   * Changes a file that project trust covers. A trusted project stays trusted, and an untrusted one stays untrusted.
   */
  async updateTrusted(name: string, update: (current: JsonObject) => JsonObject): Promise<{ trusted: boolean }> {
    const agent = this.#agent;
    const { grantTrust, reasonToDistrust } = await import("../config/trust.ts");
    const trusted = await reasonToDistrust(agent.surroundings) === undefined;
    // A background command could otherwise add a change of its own to what is about to be trusted.
    if (trusted) await agent.endProcesses();
    await this.updateJson(name, update);
    if (trusted) await grantTrust(agent.surroundings);
    return { trusted };
  }
}
