import type { AcpAgents } from "../acp/client/agents.ts";
import { abortable } from "../base/time.ts";
import { messageOf } from "../core/errors.ts";
import type { Image } from "../core/messages.ts";
import type { PermissionMode } from "../core/ports/permissions.ts";
import type { TurnResult } from "../core/turn.ts";
import { type Agentao, buildFromEnvironment } from "../host/agentao.ts";
import type { Features } from "../host/features.ts";
import type { EnvironmentOptions } from "../host/options.ts";
import type { PromptCommand } from "../views/prompt_commands.ts";
import { SessionChanges } from "./changes/session_changes.ts";
import { GoalLoop } from "./goal.ts";
import { PathIndex } from "./path_index.ts";
import { PlanMode } from "./plan.ts";
import { ProjectFiles } from "./project_files.ts";
import { answerQuestion, approvalByUser } from "./questions.ts";
import { TaskRecord } from "./task_record.ts";
import { UserCommands } from "./user_commands.ts";
import type { View } from "./view.ts";

/** The state that slash commands work on: the agent, the view, and what the terminal keeps beside the conversation. */
export class TerminalApp implements AsyncDisposable {
  readonly agent: Agentao;
  readonly view: View;
  readonly files: ProjectFiles;
  readonly plan = new PlanMode(this);
  readonly goal = new GoalLoop(this);
  readonly task = new TaskRecord();
  readonly userCommands = new UserCommands(this);
  readonly changes: SessionChanges;
  readonly paths: PathIndex;
  /** Whether the input that is being handled was typed as one line, and neither pasted nor piped. */
  isInputTyped = false;
  /** The staged images, which are sent with the next message. */
  images: Image[] = [];
  /** Absent until the agent has started, which the prompt does not wait for. */
  features: Features | undefined;
  promptCommands: readonly PromptCommand[] = [];
  acpAgents: AcpAgents | undefined;
  /** The mode that `/new` returns to from full access or plan mode. */
  usualMode: PermissionMode;
  /** The network setting that `/new` returns to. */
  usualNetwork: boolean | readonly string[];
  /** The value that `/temperature on` restores. */
  lastTemperature: number | undefined;
  isLeaving = false;
  readonly #lifetime = new AbortController();
  #loadingAcpAgents: Promise<AcpAgents> | undefined;
  #starting: Promise<Features> | undefined;

  static async create(options: EnvironmentOptions, view: View): Promise<TerminalApp> {
    const agent = await buildFromEnvironment({ storage: "local", interactive: true, savedMode: "any", ...options });
    return new TerminalApp(agent, view);
  }

  private constructor(agent: Agentao, view: View) {
    this.agent = agent;
    this.view = view;
    this.files = new ProjectFiles(agent);
    this.changes = new SessionChanges(agent);
    this.paths = new PathIndex(agent);
    this.usualMode = agent.settings.mode === "read-only" ? "read-only" : "workspace-write";
    this.usualNetwork = agent.sandboxSettings.network ?? false;
    agent.subscribe((event) => view.showEvent(event));
    agent.attach({ extensions: [this.plan, this.goal, this.task, this.changes, this.userCommands] });
    if (!view.canAsk) return;
    agent.attach({
      approval: approvalByUser(this),
      askUser: async (question, signal) =>
        await answerQuestion(view, question, signal) ?? "The user chose not to answer.",
    });
  }

  /** Starts the agent, once, and learns which commands its plugins and MCP servers add. */
  started(signal: AbortSignal): Promise<Features> {
    this.#starting ??= (async () => {
      const features = this.features = await this.agent.start();
      const { promptCommands } = await import("../views/prompt_commands.ts");
      this.promptCommands = await promptCommands(features, this.#lifetime.signal);
      return features;
    })();
    return abortable(this.#starting, signal);
  }

  startInBackground(): void {
    for (const work of [this.started(this.#lifetime.signal), this.loadAcpAgents()]) {
      work.catch((error) => this.isLeaving || this.view.print(this.agent.mask(messageOf(error)), "error"));
    }
  }

  loadAcpAgents(): Promise<AcpAgents> {
    const { view, agent } = this;
    return this.#loadingAcpAgents ??= import("../acp/client/agents.ts").then(async ({ loadAcpAgents }) =>
      this.acpAgents = await loadAcpAgents({
        context: agent.surroundings,
        user: {
          show: (name, { kind, text }) => view.showRemote(name, { kind, text: agent.mask(text) }),
          choose: (name, subject, options, signal) =>
            view.choose({ title: `${name} asks for permission`, subject: agent.mask(subject), options }, signal),
          ask: (name, question, signal) => answerQuestion(view, { ...question, header: name }, signal),
        },
      })
    );
  }

  /** Takes one turn, with the staged images. The view shows its outcome from the events. */
  takeTurn(message: string, signal: AbortSignal): Promise<TurnResult> {
    return this.agent.runTurn(message, { signal, images: this.images.splice(0) });
  }

  /** Takes a turn, followed in plan mode by the user's review of the plan. */
  async send(message: string, signal: AbortSignal): Promise<void> {
    await this.plan.review(await this.takeTurn(message, signal), signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.isLeaving = true;
    this.#lifetime.abort();
    this.paths[Symbol.dispose]();
    await using _changes = this.changes;
    await Promise.all([this.acpAgents?.close(), this.agent.close()]);
  }
}
