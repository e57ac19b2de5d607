import { asObject } from "../../base/json.ts";
import { clip, wordsOf } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import type { RunEvent } from "../../core/events.ts";
import { removeUnlessInUse } from "../../records/files.ts";
import { findReplay, pruneReplays, type ReplayFile, replayFiles } from "../../records/replay/folder.ts";
import { parseArguments } from "../../views/arguments.ts";
import { counted, localTime } from "../../views/format.ts";
import type { TerminalApp } from "../app.ts";
import { type Action, firstWord, parseCount, printList, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";

const SHOW_FLAGS = {
  raw: { help: "Each event as JSON" },
  turn: { value: "T", help: "Only the turn whose id starts so" },
  kind: { value: "K", help: "Only events of this type" },
  errors: { help: "Only what failed or was refused" },
} as const;

const TAIL_EVENTS = 20;
const EVENT_CHARS = 200;

const list: Action = {
  summary: "List this workspace's audit records",
  run(app) {
    const rows = replayFiles(app.agent.workingDirectory).map((
      file,
    ) => [shortId(file), localTime(file.modified), file.path]);
    printList(app, ["ID", "UPDATED", "FILE"], rows, "There is no replay. /replay on starts recording.");
  },
};

export const replay: SlashCommand = {
  name: "replay",
  ...list,
  actions: {
    list,
    on: recording(true, "Record from now on, in later sessions too"),
    off: recording(false, "Stop recording"),
    show: {
      takes: "ID [--raw] [--turn T] [--kind K] [--errors]",
      summary: "Show a record's steps, or some of its events",
      async run(app, typed) {
        const { flags, positionals: [id = "latest"] } = parseArguments(wordsOf(typed), SHOW_FLAGS);
        const events = await readEvents(app, id);
        if (Object.keys(flags).length === 0) {
          const { textReport } = await import("../../views/report/text.ts");
          const { buildTimeline } = await import("../../views/report/timeline.ts");
          return app.view.print(textReport(buildTimeline(events)));
        }
        const { raw, turn, kind, errors } = flags;
        const wanted = events.filter((event) =>
          (!turn || event.turn_id?.startsWith(String(turn))) && (!kind || event.type === kind) &&
          (!errors || isFailure(event))
        );
        if (raw) app.view.print(wanted.map((event) => JSON.stringify(event)).join("\n"));
        else printEvents(app, wanted);
      },
    },
    tail: {
      takes: "ID [COUNT]",
      summary: "Show its last events",
      async run(app, typed) {
        const [id, count] = firstWord(typed);
        printEvents(app, (await readEvents(app, id)).slice(-(count ? parseCount(count) : TAIL_EVENTS)));
      },
    },
    prune: {
      summary: "Delete the oldest records beyond the limit",
      run(app) {
        const { agent, view } = app;
        const before = replayFiles(app.agent.workingDirectory).length;
        pruneReplays(agent.workingDirectory, agent.settings.replay?.max_instances);
        view.print(`Deleted ${counted(before - replayFiles(app.agent.workingDirectory).length, "replay")}.`, "note");
      },
    },
    delete: {
      takes: "ID|all",
      summary: "Delete a record, or after asking all of them",
      async run(app, id, signal) {
        const isAll = id.toLowerCase() === "all";
        const files = isAll ? replayFiles(app.agent.workingDirectory) : [requireReplay(app, id)];
        if (isAll && !await confirm(app.view, `Delete ${counted(files.length, "replay")}?`, signal)) return;
        const deleted = files.filter(({ path }) => removeUnlessInUse({ path })).length;
        const kept = deleted < files.length ? " What is still being recorded was kept." : "";
        app.view.print(`Deleted ${counted(deleted, "replay")}.${kept}`, "note");
      },
    },
  },
};

function recording(enabled: boolean, summary: string): Action {
  return {
    summary,
    async run({ agent, files, view }) {
      await agent.setReplay(enabled);
      await files.updateJson("settings.json", (settings) => ({
        ...settings,
        replay: { ...asObject(settings.replay), enabled },
      }));
      view.print(`Recording is ${enabled ? "on" : "off"}, and that is saved in .agentao/settings.json.`, "note");
    },
  };
}

function shortId({ sessionId, instanceId }: ReplayFile): string {
  return `${sessionId.slice(0, 8)}.${instanceId.slice(0, 6)}`;
}

function requireReplay({ agent }: TerminalApp, id: string): ReplayFile {
  const file = findReplay(agent.workingDirectory, id);
  if (!file) throw invalidInput(`There is no replay "${id}". See /replay`);
  return file;
}

async function readEvents(app: TerminalApp, id: string): Promise<RunEvent[]> {
  const { readReplayEvents } = await import("../../records/replay/decode.ts");
  return [...readReplayEvents(requireReplay(app, id).path)];
}

function isFailure(event: RunEvent): boolean {
  return event.type === "llm_call_failed" || event.type === "tool_completed" && event.outcome !== "ok" ||
    "error" in event && event.error !== undefined;
}

function printEvents(app: TerminalApp, events: readonly RunEvent[]): void {
  const rows = events.map((event) => {
    const { seq, type, turn_id = "", session_id: _session, created_at: _time, classification: _class, ...body } = event;
    return [`${seq}`, turn_id.slice(0, 8), type, clip(JSON.stringify(body), EVENT_CHARS)];
  });
  printList(app, ["SEQ", "TURN", "KIND", "DETAIL"], rows, "There is no such event.");
}
