import { invalidInput } from "../../core/errors.ts";
import type { Extension, ExtensionContext } from "../../core/extension.ts";
import type { Tool } from "../../core/tool.ts";
import { requireDefinition } from "../folders.ts";
import type { Plugin } from "../plugins/plugin.ts";
import { disabledSkillsFile, discoverSkills, writeDisabledSkills } from "./discover.ts";
import type { Skill } from "./skill.ts";
import { activationSummary, catalogue, deactivationNote, findActiveSkills, instructions } from "./skill_text.ts";

const TOOL_NAME = "activate_skill";

/** A skill and its state in this conversation. */
export type SkillStatus = Skill & { enabled: boolean; active: boolean };

/** An agent's skills. Members that take a name throw an `invalid_spec` error if there is no such skill. */
export type Skills = {
  /** All of them, sorted by name. */
  list(): SkillStatus[];
  /** The names of the active ones. */
  active(): string[];
  /** Sends the skill's instructions with the next request. A disabled skill is refused. */
  activate(name: string): void;
  /** Tells the model to stop following the skill. */
  deactivate(name: string): void;
  /** Turns a skill off for this project, also in later sessions. */
  disable(name: string): Promise<void>;
  /** Undoes `disable`. */
  enable(name: string): Promise<void>;
  /** Reads the skill folders again. */
  reload(): Promise<void>;
};

export async function createSkills(
  context: ExtensionContext,
  options: {
    plugins: readonly Plugin[];
    offerBundled?: boolean;
    onActiveChanged(names: readonly string[]): void;
  },
): Promise<Extension & Skills> {
  let { skills, disabled } = await discoverSkills(context, options.plugins);
  const active = new Map<string, Skill>();
  /** The skills whose instructions the model has been sent. `takeNote` sends whatever differs from `active`. */
  let delivered = new Map<string, Skill>();
  let tools = offeredTools();

  /** The bundled skill alone is not worth a tool and a catalogue in every request. */
  function offered(): Skill[] {
    const usable = skills.filter(({ name, manualOnly }) => !manualOnly && !disabled.has(name));
    return options.offerBundled || usable.some(({ source }) => source !== "bundled") ? usable : [];
  }

  function offeredTools(): Tool[] {
    const usable = offered();
    if (usable.length === 0) return [];
    return [activateSkillTool(usable, (name) => activationSummary(activate(name)))];
  }

  function activate(name: string): Skill {
    const skill = requireDefinition("skill", name, skills);
    if (disabled.has(name)) {
      throw invalidInput(`The skill "${name}" is disabled in ${disabledSkillsFile(context.workingDirectory)}`);
    }
    if (active.has(name)) return skill;
    active.set(name, skill);
    context.emit({ type: "skill_activated", skill: name });
    options.onActiveChanged([...active.keys()]);
    return skill;
  }

  function deactivate(name: string): void {
    if (!active.delete(name)) return;
    context.emit({ type: "skill_deactivated", skill: name });
    options.onActiveChanged([...active.keys()]);
  }

  function setDisabled(name: string, isDisabled: boolean): void {
    requireDefinition("skill", name, skills);
    const names = isDisabled ? disabled.union(new Set([name])) : disabled.difference(new Set([name]));
    writeDisabledSkills(context.workingDirectory, names);
    disabled = names;
    refreshActiveAndTools();
  }

  /** Call this after the skills or the disabled names have changed. */
  function refreshActiveAndTools(): void {
    for (const name of active.keys()) {
      const current = skills.find((skill) => skill.name === name);
      if (current && !disabled.has(name)) active.set(name, current);
      else deactivate(name);
    }
    tools = offeredTools();
  }

  return {
    list: () =>
      skills.map((skill) => ({ ...skill, enabled: !disabled.has(skill.name), active: active.has(skill.name) })),
    active: () => [...active.keys()],
    activate: (name) => void activate(name),
    deactivate: (name) => deactivate(requireDefinition("skill", name, skills).name),
    disable: (name) => Promise.try(setDisabled, name, true),
    enable: (name) => Promise.try(setDisabled, name, false),
    async reload() {
      ({ skills, disabled } = await discoverSkills(context, options.plugins));
      refreshActiveAndTools();
    },

    tools: () => tools,
    systemText: ({ toolNames, contextTokens }) =>
      toolNames.includes(TOOL_NAME) ? catalogue(offered(), contextTokens) : undefined,
    takeNote() {
      const notes = [
        ...[...delivered.keys()].filter((name) => !active.has(name)).map(deactivationNote),
        ...[...active.values()].filter(({ name, body }) => delivered.get(name)?.body !== body).map(instructions),
      ];
      delivered = new Map(active);
      return notes.join("\n\n") || undefined;
    },
    pinnedText: () => [...delivered.values()].map(instructions).join("\n\n") || undefined,
    reset(history) {
      delivered = new Map(findActiveSkills(history, skills).map((skill) => [skill.name, skill]));
      active.clear();
      for (const [name, skill] of delivered) if (!disabled.has(name)) active.set(name, skill);
    },
  };
}

function activateSkillTool(skills: readonly Skill[], activate: (name: string) => string): Tool {
  return {
    name: TOOL_NAME,
    mainAgentOnly: true,
    description: "Load the instructions of a skill, to follow for the rest of the conversation.",
    parameters: {
      type: "object",
      properties: {
        skill_name: { type: "string", enum: skills.map(({ name }) => name) },
        task_description: { type: "string", description: "What you need it for" },
      },
      required: ["skill_name"],
    },
    readOnly: true,
    // Checking the name here gives a better message than the schema would, and one that does not end the turn.
    parse: (args) => ({ ...args, skill_name: requireDefinition("skill", String(args.skill_name ?? ""), skills).name }),
    execute: (args) => activate(String(args.skill_name)),
  };
}
