import { defineTool } from "../core/define_tool.ts";
import type { Extension } from "../core/extension.ts";
import { reminder } from "../core/messages.ts";
import type { PermissionMode } from "../core/ports/permissions.ts";
import type { Tool } from "../core/tool.ts";
import type { TurnResult } from "../core/turn.ts";
import * as z from "../libs/zod.ts";
import { localTime } from "../views/format.ts";
import type { TerminalApp } from "./app.ts";

export const PLAN_FILE = "plan.md";
export const PLAN_HISTORY = "plan-history";

const GUIDANCE = "You are planning, not implementing. Inspect what you need, and ask about what only the user can " +
  "decide. Write the plan in Markdown, with the sections Context, Approach, Critical Files and Verification, and " +
  "store it with plan_save. When it is ready for the user's approval, call plan_finalize with its draft_id.";

const PLAN_HEADING =
  /^## +(Context|Objective|Approach|Verification|Critical Files|Assumptions|Risks|Open Questions)\b/im;

type Draft = { id: string; content: string; savedAt: number };

/** Offers the two plan tools while the mode is `plan`, and asks the user to approve a finished plan. */
export class PlanMode implements Extension {
  readonly #app: TerminalApp;
  #tools: readonly Tool[] | undefined;
  #earlierMode: PermissionMode = "workspace-write";
  #draft: Draft | undefined;
  /** What the model has done with the draft in this turn. */
  #step: "none" | "saved" | "finalized" = "none";

  constructor(app: TerminalApp) {
    this.#app = app;
  }

  get isOn(): boolean {
    return this.#app.agent.permissionMode === "plan";
  }

  tools(): readonly Tool[] {
    return this.isOn ? this.#tools ??= this.#createTools() : [];
  }

  beforeTurn(): string | undefined {
    this.#step = "none";
    return this.isOn ? GUIDANCE : undefined;
  }

  reset(): void {
    this.#draft = undefined;
  }

  async enter(): Promise<void> {
    const { agent } = this.#app;
    if (!this.isOn) this.#earlierMode = agent.permissionMode;
    await agent.setPermissionMode("plan");
  }

  /** Archives the plan and returns to exactly the earlier mode. */
  async abandon(): Promise<void> {
    await this.#archive();
    this.reset();
    if (this.isOn) await this.#app.agent.setPermissionMode(this.#earlierMode);
  }

  /** Moves the plan's file, if there is one, into the history. */
  async #archive(): Promise<void> {
    const { files } = this.#app;
    const text = files.read(PLAN_FILE);
    if (text === undefined) return;
    const nameAt = (time: number) => `${PLAN_HISTORY}/${localTime(time).replace(/[-:]/g, "").replace(" ", "-")}.md`;
    let time = Date.now();
    while (files.read(nameAt(time)) !== undefined) time += 1000;
    await files.write(nameAt(time), text);
    await files.remove(PLAN_FILE);
  }

  /** Runs after a turn. It saves a plan that the model wrote only in its answer, and asks about a finalized one. */
  async review({ status, text }: TurnResult, signal: AbortSignal): Promise<void> {
    if (!this.isOn || status !== "ok") return;
    const { view } = this.#app;
    if (this.#step === "none" && PLAN_HEADING.test(text)) {
      await this.#save(text);
      view.print(`Saved as a draft in .agentao/${PLAN_FILE}. /plan implement leaves plan mode.`, "note");
    }
    const draft = this.#draft;
    if (this.#step !== "finalized" || !draft) return;

    const options = [
      { id: "yes", label: `Yes, in ${this.modeForWork} mode` },
      { id: "no", label: "No, keep planning" },
    ];
    // The source is shown, since rendering hides comments, which the model would then take as approved.
    if (await view.choose({ title: "Carry out this plan?", subject: draft.content, options }, signal) !== "yes") {
      await this.#write(draft, "Draft");
      return view.print("Still planning. Say what to change, or leave with /plan implement.", "note");
    }
    await this.#app.agent.setPermissionMode(this.modeForWork);
    const approval = reminder(`The user has approved this plan. Carry it out now.\n\n${draft.content}`);
    // A plan whose work was cut short stays where /plan show finds it.
    if ((await this.#app.takeTurn(approval, signal)).status === "ok") await this.#archive();
  }

  /** The earlier mode, or workspace-write if that was read-only, so that the plan can be carried out. */
  get modeForWork(): PermissionMode {
    return this.#earlierMode === "read-only" ? "workspace-write" : this.#earlierMode;
  }

  #createTools(): Tool[] {
    return [
      defineTool({
        name: "plan_save",
        mainAgentOnly: true,
        description: "Store the whole plan, in place of the last draft. Gives the draft_id.",
        parameters: z.object({ content: z.string().check(z.trim(), z.minLength(1)) }),
        execute: async ({ content }) => `Saved. draft_id: ${(await this.#save(content)).id}`,
      }),
      defineTool({
        name: "plan_finalize",
        mainAgentOnly: true,
        description: "Put the latest draft to the user for approval. This ends your turn.",
        parameters: z.object({ draft_id: z.string() }),
        execute: async ({ draft_id }) => {
          const draft = this.#draft;
          if (!draft) throw new Error("There is no draft. Call plan_save first");
          if (draft_id !== draft.id) throw new Error(`The draft ${draft_id} is stale. The latest is ${draft.id}`);
          await this.#write(draft, "Awaiting Approval");
          this.#step = "finalized";
          return { text: "The plan awaits the user's approval.", endsTurn: true };
        },
      }),
    ];
  }

  async #save(content: string): Promise<Draft> {
    // An id is a timestamp in seconds, and two drafts must not share one.
    const savedAt = Math.max(Date.now(), (this.#draft?.savedAt ?? 0) + 1000);
    const draft = { id: localTime(savedAt).replace(/\D/g, ""), content: this.#app.agent.mask(content), savedAt };
    await this.#archive();
    await this.#write(draft, "Draft");
    this.#step = "saved";
    return this.#draft = draft;
  }

  #write({ content, savedAt }: Draft, status: "Draft" | "Awaiting Approval"): Promise<void> {
    const heading = `# Agentao Plan\n\n_Saved: ${localTime(savedAt)} · Status: ${status}_`;
    return this.#app.files.write(PLAN_FILE, `${heading}\n\n---\n\n${content}\n`);
  }
}
