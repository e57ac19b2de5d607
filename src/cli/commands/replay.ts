import { dirname, resolve } from "node:path";
import { oneLine } from "../../base/text.ts";
import { readUserEnvFile, variable, withFallbacks } from "../../config/env_file.ts";
import { findPlaces } from "../../config/places.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { lstatIfPresent, unlessMissing } from "../../os/files.ts";
import { readReplayEvents } from "../../records/replay/decode.ts";
import { findReplay, type ReplayFile, replayFiles } from "../../records/replay/folder.ts";
import { readRequestDetails } from "../../records/replay/request_details.ts";
import { type ChainCheck, verifyReplay } from "../../records/replay/verify.ts";
import { UsageError } from "../../views/arguments.ts";
import { atifTrajectory } from "../../views/atif/trajectory.ts";
import { htmlReport } from "../../views/report/page.ts";
import { readPatch } from "../../views/report/patch.ts";
import { textReport } from "../../views/report/text.ts";
import { buildTimeline, runOutcome, type Timeline } from "../../views/report/timeline.ts";
import { type CommandGroup, defineCommand, warningPrinter } from "../command.ts";
import { listCommand, printResult, RECORD_FLAGS, type RecordInvocation, resolveWorkspace } from "../record_commands.ts";

const ON_ONE_REPLAY = {
  details: "FILE is a path, or names a replay of this workspace: `latest`, an id, or the start of one.",
  positionals: ["FILE"],
};

const list = listCommand({
  plural: "replays",
  find: (invocation) => replayFiles(resolveWorkspace(invocation)).map(describe),
  columns: { ID: "id", UPDATED: "updated_at", OUTCOME: "outcome", STEPS: "steps", TITLE: "title" },
  hint: "Record one with `replay: true` in a spec.",
});

const show = defineCommand({
  summary: "Print a replay's steps, or with --json its events",
  ...ON_ONE_REPLAY,
  flags: RECORD_FLAGS,
  run(invocation) {
    const path = resolveReplayPath(invocation);
    return printResult(invocation, {
      json: () => ({ path, events: [...readReplayEvents(path)] }),
      text: () => textReport(readTimeline(path)),
    });
  },
});

const verify = defineCommand({
  summary: "Check a replay's hash chain; exit 1 if a line was edited, dropped or moved",
  ...ON_ONE_REPLAY,
  details: `${ON_ONE_REPLAY.details} With AGENTAO_AUDIT_KEY set, every line must also carry that key's HMAC.`,
  flags: {
    ...RECORD_FLAGS,
    head: { value: "HASH", help: "The run's audit_head, which shows a cut tail or a rewritten file" },
  },
  async run(invocation) {
    const path = resolveReplayPath(invocation);
    const result = verifyReplay(path, { head: invocation.flags.head?.trim(), key: await findAuditKey(invocation) });
    printResult(invocation, { json: () => ({ path, ...result }), text: () => describeCheck(path, result).join("\n") });
    return result.ok ? 0 : 1;
  },
});

const report = defineCommand({
  summary: "Make one self-contained HTML page from a replay",
  ...ON_ONE_REPLAY,
  flags: {
    ...RECORD_FLAGS,
    out: { value: "FILE", short: "o", help: "Where to write the page (default: standard output)" },
    patch: { value: "FILE", help: "The run's output.patch, to show all that it changed" },
  },
  async run(invocation) {
    const { flags: { out, json, patch }, processDirectory, stdout } = invocation;
    if (json && out === undefined) {
      throw new UsageError("--json needs --out, since the page would go to standard output");
    }
    const path = resolveReplayPath(invocation);
    const changed = patch === undefined ? undefined : readPatch(resolve(processDirectory, patch));
    const page = htmlReport(readTimeline(path), verifyReplay(path, { key: await findAuditKey(invocation) }), changed);
    if (out === undefined) {
      stdout.line(page);
      return 0;
    }
    const target = resolve(processDirectory, out);
    writeOutput(target, page, path);
    return printResult(invocation, { json: () => ({ path, report: target }), text: () => `Wrote ${target}` });
  },
});

const exportCommand = defineCommand({
  summary: "Write a replay in another tool's format",
  ...ON_ONE_REPLAY,
  flags: {
    ...RECORD_FLAGS,
    format: { value: "FORMAT", choices: ["atif"], help: "atif, which is Harbor's trajectory format (the default)" },
    out: { value: "FILE", short: "o", help: "Where to write it (default: standard output)" },
  },
  async run(invocation) {
    const { flags: { out }, processDirectory, stdout } = invocation;
    const path = resolveReplayPath(invocation);
    const chain = verifyReplay(path, { key: await findAuditKey(invocation) });
    const trajectory = atifTrajectory(readTimeline(path), readRequestDetails(path), chain);
    if (out === undefined) {
      stdout.json(trajectory);
      return 0;
    }
    const target = resolve(processDirectory, out);
    writeOutput(target, `${JSON.stringify(trajectory, null, 2)}\n`, path);
    return printResult(invocation, { json: () => ({ path, export: target }), text: () => `Wrote ${target}` });
  },
});

export default {
  summary: "List, show, verify, report on or export recorded runs",
  subcommands: { list, show, verify, report, export: exportCommand },
} satisfies CommandGroup;

/** The key that a run here would sign with, which may come from the user's `.env`. */
async function findAuditKey(invocation: RecordInvocation): Promise<string | undefined> {
  const [{ environment }, warn] = [invocation, warningPrinter(invocation)];
  const { agentaoHome } = findPlaces(resolveWorkspace(invocation), environment, warn);
  const fromFile = await readUserEnvFile(agentaoHome, environment, warn);
  return variable(withFallbacks(environment, fromFile), "AGENTAO_AUDIT_KEY");
}

function resolveReplayPath(invocation: RecordInvocation): string {
  const [name = ""] = invocation.positionals;
  const workingDirectory = resolveWorkspace(invocation);
  const path = [invocation.processDirectory, workingDirectory].map((folder) => resolve(folder, name))
    .find((path) => unlessMissing(() => !Deno.statSync(path).isDirectory)) ?? findReplay(workingDirectory, name)?.path;
  if (!path) {
    throw invalidInput(`"${name}" is neither a file nor a replay of this workspace. See \`agentao replay list\``);
  }
  return path;
}

function readTimeline(path: string): Timeline {
  const timeline = buildTimeline(readReplayEvents(path));
  if (timeline.items.length === 0) throw invalidInput(`${path} holds no event of a run. Is it a replay file?`);
  return timeline;
}

function describe({ path, sessionId, instanceId, modified }: ReplayFile) {
  const id = `${sessionId}.${instanceId}`;
  const known = { id, session_id: sessionId, instance_id: instanceId, path, updated_at: modified.toISOString() };
  try {
    const timeline = buildTimeline(readReplayEvents(path));
    const title = oneLine(timeline.task, 60);
    return { ...known, outcome: runOutcome(timeline).name, steps: timeline.steps.length, title };
  } catch (error) {
    return { ...known, outcome: "unreadable", steps: 0, title: messageOf(error) };
  }
}

function describeCheck(path: string, { ok, lines, head, complete, hmac, problems }: ChainCheck): string[] {
  if (!ok) return [...problems.map(({ line, message }) => `${path}:${line}: ${message}`), "Verification failed."];
  return [
    `Verified ${lines} lines${hmac === "checked" ? " and their HMACs" : ""}. Head: ${head}`,
    ...hmac === "unchecked" ? ["The HMACs were not checked: set AGENTAO_AUDIT_KEY."] : [],
    ...complete ? [] : ["The file has no footer: the run was killed or is still going, or the tail was cut."],
  ];
}

/** The file often goes into the workspace, where the run could have left a symlink or a pipe under its name. */
function writeOutput(target: string, text: string, replayPath: string): void {
  const present = lstatIfPresent(target);
  if (present && !present.isFile) throw invalidInput(`--out: ${target} is not a regular file. Name another file`);
  if (present && Deno.realPathSync(target) === Deno.realPathSync(replayPath)) {
    throw invalidInput(`--out: ${target} is the replay itself. Name another file`);
  }
  Deno.mkdirSync(dirname(target), { recursive: true });
  Deno.writeTextFileSync(target, text);
}
