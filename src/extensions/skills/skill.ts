import type { DefinitionSource } from "../folders.ts";

/** Instructions that the model loads when a task calls for them. */
export type Skill = {
  /** A plugin's skills are named `<plugin>:<name>`. */
  name: string;
  /** The first level-1 heading, else the name. */
  title: string;
  /** Empty if there is none; the model is then not told of the skill. */
  description: string;
  whenToUse?: string;
  /** Only a person or a spec may activate it. */
  manualOnly: boolean;
  source: DefinitionSource;
  /** The file that defines it. */
  path?: string;
  /** Where its relative paths start. */
  directory?: string;
  /** The instructions, without front matter. */
  body: string;
};

export const SKILL_CREATOR: Skill = {
  name: "skill-creator",
  title: "Writing a skill",
  description: "Write a new skill, or improve one, so that a way of working can be reused in later sessions.",
  manualOnly: false,
  source: "bundled",
  body: `# Writing a skill

A skill is a folder whose SKILL.md tells a capable model what it could not have known: this team's commands,
conventions, pitfalls and checks. Leave out what any good engineer would do anyway.

## 1. Collect the facts

Find two or three real requests that the skill should handle, and one near miss that it should not. If the work was
just done in this conversation, take the steps that succeeded and the corrections that the user made. Ask only for
what you cannot find out.

## 2. Lay out the folder

Write it to \`skills/<name>/\` in the working directory. The name has lower-case letters, digits and hyphens.

- \`SKILL.md\`: required. Aim for fewer than 200 lines, since all of it is loaded on every use.
- \`scripts/\`: steps that must come out the same each time. Give each a usage line and a failing exit code.
- \`references/\`: Markdown that is needed only sometimes. Say in SKILL.md when to read each file.
- \`assets/\`: templates and other files that end up in the result.

Refer to these by paths relative to the skill's folder. Put no secret and no path of this machine in any of them.

## 3. Write SKILL.md

\`\`\`markdown
---
name: release-notes
description: Draft release notes from merged changes. Use when asked for a changelog or to prepare a release.
---

# Release notes

1. Run \`scripts/changes.sh <last tag>\`.
2. Group the entries as in \`assets/template.md\`.
3. Check that each breaking change has an upgrade step.
\`\`\`

The description is all that the model sees before it chooses the skill. Say what it does and when to use it, in the
words that people use when they ask. Quote it if it has a colon. In the body, give steps in order, the reason for each
rule that is not obvious, and a way to tell that the work is done.

## 4. Try it

Run each script once. Walk through one of the requests with nothing but the skill, and fix each place where you had to
guess. Then tell the user where the skill is, that \`/skills reload\` or the next run picks it up, and that
\`agentao skill install ./skills/<name> --scope global\` makes it available in every project.`,
};
