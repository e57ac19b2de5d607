import { jsonLine, type JsonObject } from "../../base/json.ts";
import { randomId } from "../../base/random.ts";
import { clip, endsOf } from "../../base/text.ts";
import { VERSION } from "../../base/version.ts";
import type { ReplaySettings } from "../../config/settings.ts";
import type { RunEvent } from "../../core/events.ts";
import type { RecordedRequest } from "../../core/ports/audit.ts";
import { GENESIS, seal, sha256 } from "./chain.ts";
import { contextTracker, entryEncoder, requestEntry } from "./encode.ts";
import { REPLAY_VERSION, type ReplayEntry } from "./format.ts";
import { countMarks, redactPayload } from "./redact.ts";
import { type JoinedStream, streamJoiner } from "./streams.ts";

const OUTPUT_CHARS = 4000;
const RESULT_CHARS = 8000;
const ANSWER_CHARS = 500;
const ERROR_CHARS = 500;

export type Recorder = ReturnType<typeof startRecorder>;

/** Writes the header at once, then each event as redacted, chained lines. */
export function startRecorder({ sessionId, instanceId, settings, auditKey, write }: {
  sessionId: string;
  instanceId: string;
  settings: ReplaySettings;
  auditKey: string | undefined;
  write(text: string): void;
}) {
  const captureFlags = {
    capture_llm_delta: settings.capture_flags?.capture_llm_delta ?? true,
    capture_full_llm_io: settings.capture_flags?.capture_full_llm_io ?? false,
    capture_tool_result_full: settings.capture_flags?.capture_tool_result_full ?? false,
    // Format 1.3 has this flag, but no setting turns it on.
    capture_plugin_hook_output_full: false,
  };
  const encode = entryEncoder(captureFlags.capture_llm_delta);
  const contexts = contextTracker();
  const streams = streamJoiner();
  const redactionHits: Record<string, number> = {};
  const truncationHits: Record<string, number> = {};
  let head = GENESIS;
  let lineCount = 0;
  let lastRequest: Extract<RunEvent, { type: "llm_call_started" }> | undefined;

  function writeLine({ kind, payload }: ReplayEntry, event?: RunEvent): void {
    const body = jsonLine({
      event_id: randomId(12),
      session_id: sessionId,
      instance_id: instanceId,
      seq: lineCount + 1,
      ts: timestamp(event?.created_at),
      kind,
      turn_id: event?.turn_id ?? null,
      parent_turn_id: event?.parent_turn_id ?? null,
      agent: event?.agent,
      candidate: event?.candidate,
      event_seq: event?.seq,
      payload,
      prev_hash: head,
    });
    const { line, hash } = seal(body, auditKey);
    write(`${line}\n`);
    head = hash;
    lineCount++;
  }

  /** Redacts before it shortens, since a cut could leave a part of a secret that no pattern matches. */
  function writeEntries(entries: ReplayEntry[], event: RunEvent, originalChars?: number): void {
    for (const entry of entries) {
      const payload = shortened(entry.kind, redactPayload(entry.payload), originalChars);
      const hits = Object.entries(countMarks(JSON.stringify(payload)));
      for (const [kind, count] of hits) redactionHits[kind] = (redactionHits[kind] ?? 0) + count;
      const noted = hits.length > 0 ? { ...payload, redaction_hits: Object.fromEntries(hits) } : payload;
      writeLine({ kind: entry.kind, payload: noted }, event);
    }
  }

  function writeStreams(ended: JoinedStream[]): void {
    for (const { event, originalChars } of ended) writeEntries(encode(event), event, originalChars);
  }

  function shortened(kind: string, payload: JsonObject, originalChars?: number): JsonObject {
    const cut = (field: string, maxChars: number, noteKey?: string): JsonObject => {
      const text = String(payload[field]);
      if (text.length <= maxChars) return {};
      truncationHits[field] = (truncationHits[field] ?? 0) + 1;
      const original_chars = originalChars ?? text.length;
      const note = { truncated: true, original_chars, omitted_chars: original_chars - maxChars };
      const kept = endsOf(text, maxChars, original_chars);
      return { [field]: kept, ...noteKey ? { [noteKey]: note } : note };
    };
    const error = typeof payload.error === "string" ? clip(payload.error, ERROR_CHARS) : null;
    switch (kind) {
      case "tool_output_chunk":
        return { ...payload, ...cut("chunk", OUTPUT_CHARS) };
      case "ask_user_answered":
        return { ...payload, ...cut("answer", ANSWER_CHARS, "answer_truncation") };
      case "tool_completed":
        return { ...payload, error };
      case "tool_result": {
        const maxChars = captureFlags.capture_tool_result_full ? Infinity : RESULT_CHARS;
        // This hashes the redacted text. A hash of the original would let a short secret be guessed.
        const content_hash = sha256(String(payload.content));
        return { ...payload, error, content_hash, ...cut("content", maxChars, "content_truncation") };
      }
      default:
        return payload;
    }
  }

  writeLine({
    kind: "replay_header",
    payload: {
      schema_version: REPLAY_VERSION,
      session_id: sessionId,
      instance_id: instanceId,
      created_at: timestamp(),
      capture_flags: captureFlags,
      signed: Boolean(auditKey),
      agentao_version: VERSION,
    },
  });

  return {
    /** The hash of the last line that was written. */
    head: () => head,
    record(event: RunEvent): void {
      if ("chunk" in event) return streams.add(event);
      writeStreams(streams.endedBy(event));
      writeEntries(encode(event), event);
      contexts.follow(event);
      if (event.type === "llm_call_started") lastRequest = event;
    },
    offerRequest(read: () => RecordedRequest): void {
      if (lastRequest && captureFlags.capture_llm_delta) writeEntries(contexts.entries(lastRequest, read), lastRequest);
    },
    recordRequest(request: RecordedRequest): void {
      if (lastRequest) writeEntries([requestEntry(lastRequest.attempt, request)], lastRequest);
    },
    finish(): void {
      writeStreams(streams.rest());
      writeLine({
        kind: "replay_footer",
        payload: {
          closed_at: timestamp(),
          event_count: lineCount,
          redaction_hits: redactionHits,
          // Format 1.3 has this key, but no field is ever dropped.
          dropped_field_hits: {},
          truncated_field_hits: truncationHits,
          capture_flags: captureFlags,
        },
      });
    },
  };
}

/** The format spells times with microseconds and an offset. */
function timestamp(time?: string): string {
  const instant = time === undefined ? Temporal.Now.instant() : Temporal.Instant.from(time);
  return instant.toString({ fractionalSecondDigits: 6, timeZone: "UTC" });
}
