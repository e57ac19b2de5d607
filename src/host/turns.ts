import { withoutUnset } from "../base/json.ts";
import { type Budget, DEFAULT_MAX_ITERATIONS, timeLimit } from "../core/budget.ts";
import { Conversation } from "../core/context/conversation.ts";
import { estimateTokens } from "../core/context/tokens.ts";
import type { EventBody, EventOrigin } from "../core/events.ts";
import { runTurn, type TurnInput } from "../core/loop.ts";
import type { RecordedRequest } from "../core/ports/audit.ts";
import type { ChildTask } from "../core/ports/sub_agent.ts";
import type { TurnResult } from "../core/turn.ts";
import { emptyTally, type Turn } from "../core/turn_state.ts";
import type { AgentParts } from "./assemble.ts";
import type { ResolvedOptions } from "./resolve_options.ts";
import type { Session } from "./session.ts";
import { describeSituation } from "./situation/situation.ts";
import { systemText, turnPreamble } from "./system_text.ts";
import { warmUpWhenIdle } from "./warm_up.ts";

/** Sets up the turns of an agent and of its sub-agents. They all run on the one loop. */
export class Turns {
  readonly #resolved: ResolvedOptions;
  readonly #parts: AgentParts;
  #current: Turn | undefined;

  constructor(resolved: ResolvedOptions, parts: AgentParts) {
    this.#resolved = resolved;
    this.#parts = parts;
  }

  async main(session: Session, input: TurnInput, signal: AbortSignal, maxIterations?: number): Promise<TurnResult> {
    const { options, limits } = this.#resolved;
    const { permissions } = this.#parts;
    const ended = new AbortController();
    using deadline = timeLimit(limits.timeMs, AbortSignal.any([signal, ended.signal]));
    const plain = await this.#mainTurn(session, deadline.signal, maxIterations ?? options.maxIterations);
    const warmUp = options.filesystem ? undefined : warmUpWhenIdle(() => permissions.sandbox.warmUp());
    function emit(event: EventBody): void {
      plain.emit(event);
      warmUp?.follow(event);
    }
    const turn = this.#current = { ...plain, emit };
    try {
      return await runTurn(turn, { ...input, preamble: await this.#preamble(turn) });
    } finally {
      warmUp?.cancel();
      // Cancels any work of the turn that is still running.
      ended.abort();
      this.#current = undefined;
      await permissions.sandbox.restoreControlFiles();
    }
  }

  async child(task: ChildTask): Promise<TurnResult> {
    const { models, registry, spending, limits, workingDirectory, window } = this.#resolved;
    const { pipeline } = this.#parts;
    const parent = this.#current;
    const parentTools = parent?.tools ?? registry.snapshot(this.#parts.providedTools);
    const { name, model, temperature, signal } = task;
    const unattended = { approval: undefined, askUser: undefined, interactionPolicy: "continue" } as const;
    const budget = parent?.budget.child() ?? spending.child(limits);
    const turn: Turn = {
      ...this.#turnBasics({ agent: name, parent_turn_id: parent?.id }, budget),
      agent: name,
      model: models.client.withSettings ? models.variant(withoutUnset({ model, temperature })) : models.client,
      window: window.forChild(model === undefined),
      system: systemText(workingDirectory, [task.instructions]),
      conversation: new Conversation(),
      tools: () => task.tools(parentTools()),
      pipeline: task.background ? { ...pipeline, ...unattended } : pipeline,
      extensions: [],
      maxIterations: task.maxIterations,
      signal,
    };
    const result = await runTurn(turn, { prompt: task.prompt, preamble: await this.#preamble(turn) });
    parent?.tally.refusals.push(...result.refusals);
    return result;
  }

  /** Summarises the older history now, and says whether that made it smaller. */
  async compact(session: Session, signal: AbortSignal): Promise<boolean> {
    const { compact } = await import("../core/context/compaction.ts");
    const turn = await this.#mainTurn(session, signal);
    return await compact(turn, { reason: "manual", fixedTokens: estimateTokens(turn.system) });
  }

  async #mainTurn(session: Session, signal: AbortSignal, maxIterations = DEFAULT_MAX_ITERATIONS): Promise<Turn> {
    const { models, registry, spending, limits, window } = this.#resolved;
    const { pipeline } = this.#parts;
    return {
      ...this.#turnBasics({}, spending.child(limits)),
      model: models.client,
      window,
      // If the turn was cancelled during start-up, the extensions' parts may be missing, so the text is not cached.
      system: signal.aborted ? "" : session.system ??= await this.#systemText(),
      conversation: session.conversation,
      tools: registry.snapshot(this.#parts.providedTools),
      pipeline,
      extensions: pipeline.extensions(),
      maxIterations,
      signal,
    };
  }

  async #preamble(turn: Turn): Promise<string> {
    const situation = await describeSituation(turn, this.#resolved.options, this.#parts);
    return turnPreamble(this.#parts.permissions.mode, situation);
  }

  #turnBasics(origin: EventOrigin, budget: Budget) {
    const { events, warnings, redactor } = this.#resolved;
    const id = crypto.randomUUID();
    const from = { turn_id: id, ...origin };
    return {
      id,
      emit: (event: EventBody) => events.emit(event, from),
      recordRequest: (request: RecordedRequest) => {
        const { log } = this.#parts.recorder;
        log?.offerRequest?.(() => redactor.scrub(request));
        log?.recordRequest?.(redactor.scrub(request));
      },
      warn: warnings.add,
      tally: emptyTally(),
      budget,
    };
  }

  async #systemText(): Promise<string> {
    const { workingDirectory, registry, window, redactor } = this.#resolved;
    const policy = this.#parts.permissions.policy();
    const tools = registry.snapshot(this.#parts.providedTools)();
    const toolNames = tools.filter((tool) => policy.offers(tool, true)).map(({ name }) => name);
    const conversation = { toolNames, contextTokens: window.tokens };
    const more = await Promise.all(
      this.#parts.pipeline.extensions().map((extension) => extension.systemText?.(conversation)),
    );
    return redactor.mask(systemText(workingDirectory, more.flatMap((text) => text ?? [])));
  }
}
