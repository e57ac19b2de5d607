import { messageOf } from "../../core/errors.ts";
import { PERMISSION_MODES, type PermissionMode } from "../../core/ports/permissions.ts";
import type { Agentao } from "../../host/agentao.ts";
import type { SessionConfigOption, SessionModeState } from "../../libs/acp.ts";
import type { LIST_MODELS, ParamsOf, ResultOf, SET_MODEL } from "../extension_methods.ts";
import type { Editor } from "./editor.ts";
import { invalidParams } from "./errors.ts";

const MODES: Readonly<Record<PermissionMode, { name: string; description: string }>> = {
  "read-only": { name: "Read only", description: "Reads files and changes nothing" },
  plan: { name: "Plan", description: "Reads files, runs commands that only inspect, and changes nothing" },
  "workspace-write": { name: "Workspace write", description: "Edits the workspace, and asks before most commands" },
  "full-access": { name: "Full access", description: "Edits and runs anything that no rule denies, without asking" },
};

type ModelChange = { provider?: string; model: string };

/** A session's mode and model, as an editor's pickers show and change them. */
export class Pickers {
  readonly #agent: Agentao;
  readonly #editor: Editor;
  /** The picker's models, as `provider/model`: those used so far, and those that an endpoint has listed. */
  readonly #offered = new Set<string>();
  #listed: string[] = [];
  /** Set during a turn, when the model cannot change. `next` is the model that was picked in the meantime. */
  #turn: { next?: ModelChange } | undefined;

  constructor(agent: Agentao, editor: Editor) {
    this.#agent = agent;
    this.#editor = editor;
    this.#offered.add(this.#qualified());
  }

  get modes(): SessionModeState {
    const availableModes = PERMISSION_MODES.map((id) => ({ id, ...MODES[id] }));
    return { currentModeId: this.#agent.permissionMode, availableModes };
  }

  /** The mode is here too, since a client that knows these options ignores `modes`. */
  get configOptions(): SessionConfigOption[] {
    const models = [...this.#offered].map((value) => ({ value, name: value.slice(value.indexOf("/") + 1) }));
    const modes = PERMISSION_MODES.map((value) => ({ value, ...MODES[value] }));
    const currentMode = this.#agent.permissionMode;
    return [
      {
        id: "model",
        name: "Model",
        category: "model",
        type: "select",
        currentValue: this.#qualified(this.#turn?.next),
        options: models,
      },
      { id: "mode", name: "Mode", category: "mode", type: "select", currentValue: currentMode, options: modes },
    ];
  }

  /**
   * Sets the mode and gives the one in force, which a managed policy may have lowered. An unknown id only gets a
   * warning.
   */
  async setMode(modeId: string): Promise<string> {
    const mode = findMode(modeId);
    if (mode) await this.#agent.setPermissionMode(mode);
    const currentModeId = mode ? this.#agent.permissionMode : modeId;
    this.#editor.send({ sessionUpdate: "current_mode_update", currentModeId });
    if (mode) this.#announce();
    else this.#editor.warn(`"${modeId}" is no permission mode, so ${this.#agent.permissionMode} stays in force`);
    return currentModeId;
  }

  async setOption(id: "model" | "mode", value: string): Promise<void> {
    if (id === "model") return this.#changeModel(this.#parseModelChange(value));
    if (!findMode(value)) throw invalidParams(`The mode must be one of ${PERMISSION_MODES.join(", ")}, not "${value}"`);
    await this.setMode(value);
  }

  setModel({ model, contextLength, maxTokens }: Omit<ParamsOf<typeof SET_MODEL>, "sessionId">) {
    if (!model && !contextLength && !maxTokens) throw invalidParams("Give model, contextLength or maxTokens");
    const agent = this.#agent;
    agent.setModel({ ...model && { model }, ...maxTokens && { maxTokens } });
    if (contextLength) agent.setMaxContextTokens(contextLength);
    if (model) this.#announce();
    return {
      model: agent.model.model,
      contextLength: agent.context.maxTokens,
      maxTokens: agent.model.maxTokens ?? null,
    };
  }

  async listModels(signal: AbortSignal): Promise<ResultOf<typeof LIST_MODELS>> {
    try {
      this.#listed = await this.#agent.listAvailableModels({ signal });
    } catch (error) {
      return { models: this.#listed, warning: this.#agent.mask(`The models could not be listed: ${messageOf(error)}`) };
    }
    for (const model of this.#listed) this.#offered.add(this.#qualified({ model }));
    this.#announce();
    return { models: this.#listed };
  }

  /** Takes a turn, and then changes to any model that was picked during it. */
  async duringTurn<T>(takeTurn: () => Promise<T>): Promise<T> {
    const turn: { next?: ModelChange } = this.#turn = {};
    try {
      return await takeTurn();
    } finally {
      this.#turn = undefined;
      try {
        if (turn.next) this.#changeModel(turn.next);
      } catch (error) {
        this.#editor.warn(this.#agent.mask(`The model was not changed: ${messageOf(error)}`));
        this.#announce();
      }
    }
  }

  /** Only a provider that the operator has set up can be chosen, so no key or URL ever crosses the connection. */
  #parseModelChange(value: string): ModelChange {
    const [, prefix = this.#provider, name = value] = /^([^/]*)\/(.*)$/s.exec(value) ?? [];
    const model = name.trim();
    if (!model) throw invalidParams(`"${value}" names no model`);
    if (prefix.toLowerCase() === this.#provider) return { model };
    const providers = this.#agent.listProviders();
    const provider = providers.find((name) => name.toLowerCase() === prefix.toLowerCase());
    if (provider) return { provider, model };
    const hint = `for a model with a slash in its name, use "${this.#qualified({ model: value })}"`;
    throw invalidParams(`The provider "${prefix}" is not set up (there are: ${providers.join(", ")}); ${hint}`);
  }

  #changeModel(change: ModelChange): void {
    if (this.#turn) this.#turn.next = change;
    else {
      this.#agent.setModel(change);
      if (change.provider) this.#listed = [];
    }
    this.#offered.add(this.#qualified(change));
  }

  #announce(): void {
    this.#offered.add(this.#qualified());
    this.#editor.send({ sessionUpdate: "config_option_update", configOptions: this.configOptions });
  }

  get #provider(): string {
    return this.#agent.model.provider?.toLowerCase() ?? "default";
  }

  /** A model as the picker names it, by default the one in use. */
  #qualified({ provider, model }: ModelChange = this.#agent.model): string {
    return `${provider?.toLowerCase() ?? this.#provider}/${model}`;
  }
}

function findMode(id: string): PermissionMode | undefined {
  return PERMISSION_MODES.find((mode) => mode === id);
}
