// Finds out whether a spec with `candidates` begins a run, goes on with a stopped one, or continues a winner's session.
import { join } from "node:path";
import { failureOf, invalidInput } from "../../core/errors.ts";
import type { Agentao } from "../../host/agentao.ts";
import { removeTree } from "../../os/file_writes.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { workspaceKey } from "../../records/files.ts";
import { type Envelope, envelopeOf, revised } from "../envelope.ts";
import type { ResolvedSpec } from "../spec/types.ts";
import { buildTask, runResolvedSpec, type TaskOptions } from "../task_run.ts";
import { CandidatesRun } from "./candidates_run.ts";
import type { Candidates } from "./contest.ts";
import { CandidatesState, type SavedRun } from "./state.ts";

/** It never rejects: a failure is a result too. */
export async function runCandidates(whole: ResolvedSpec, options: TaskOptions): Promise<Envelope> {
  const { candidates, ...spec } = whole;
  const startedAt = performance.now();
  const envelope = await begin(spec, candidates!, options).catch((error) =>
    envelopeOf({ cwd: spec.cwd, model: spec.model, error: failureOf(error), duration_ms: 0 })
  );
  return revised(envelope, { duration_ms: Math.round(performance.now() - startedAt) });
}

async function begin(spec: ResolvedSpec, candidates: Candidates, options: TaskOptions): Promise<Envelope> {
  const { tries } = candidates;
  const { llmClient } = options;
  if (llmClient && !llmClient.withSettings && tries.some(({ model }) => model && model !== llmClient.model)) {
    throw invalidInput("candidates.models names another model than your llmClient's, which has no withSettings");
  }
  await requirePrices(spec, candidates, options);
  // Any try may be the spec's own model, so only where none is can the spec do without one.
  const leadModel = tries.find(({ model }) => model === undefined) ?? tries[0]!;
  {
    await using lead = (await buildTask({ ...spec, ...leadModel }, options)).agent;
    await using folder = stateFolder(lead, options);
    using state = new CandidatesState(folder.path, lead.workingDirectory);
    const saved = spec.resume === undefined ? undefined : await findStoppedRun(lead, state, spec.resume);
    if (saved || spec.resume === undefined) {
      return await new CandidatesRun(lead, state, spec, candidates, options).run(saved);
    }
  }
  // The tries are over, so the session goes on as the one conversation that it is.
  return await runResolvedSpec({ ...spec, ...tries.at(-1) }, options);
}

/** Building a try's agent checks its price, which would otherwise wait until the setup and earlier tries have run. */
async function requirePrices(spec: ResolvedSpec, { tries }: Candidates, options: TaskOptions): Promise<void> {
  if (spec.budget.costUsd === undefined || spec.pricing || options.playback !== undefined || options.llmClient) return;
  const models = new Set(tries.filter(({ pricing }) => !pricing).map(({ model = spec.model }) => model));
  for (const model of models) {
    await (await buildTask({ ...spec, model }, { ...options, isRelayed: true })).agent.close();
  }
}

/** A run that keeps no sessions cannot be resumed, and so keeps nothing else either. */
function stateFolder(lead: Agentao, { checkpoint }: TaskOptions): { path: string } & Disposable {
  const { agentaoHome } = lead.surroundings;
  const lasting = checkpoint ? join(checkpoint.folder, "candidates") : agentaoHome && lead.storage.runs &&
    join(agentaoHome, "sessions", "candidates", workspaceKey(lead.workingDirectory));
  const path = resolveLinks(lasting || Deno.makeTempDirSync({ prefix: "agentao-candidates-" }));
  return { path, [Symbol.dispose]: () => lasting || removeTree(path) };
}

/** The stopped run that the selected session is a try of, if there is one. */
async function findStoppedRun(lead: Agentao, state: CandidatesState, selector: string): Promise<SavedRun | undefined> {
  const saved = state.load();
  if (!saved) return undefined;
  if (selector === saved.id) return saved;
  const session = await lead.storage.runs?.show(selector);
  const isOfRun = saved.tries.some(({ sessionId }) => sessionId !== undefined && sessionId === session?.id);
  // A run that was killed before its first request has no session, and may be the latest all the same.
  const isLatest = selector === "latest" && saved.tries.every(({ sessionId }) => sessionId === undefined) &&
    (!session || Date.parse(session.updatedAt) <= saved.beganMs);
  return isOfRun || isLatest ? saved : undefined;
}
