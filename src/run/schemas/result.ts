import * as z from "../../libs/zod.ts";
import {
  count,
  described,
  exactly,
  failure,
  json,
  jsonObject,
  mode,
  text,
  usage,
} from "../../records/schemas/shared.ts";
import type { Envelope } from "../envelope.ts";

const enforcement = z.object({
  mode,
  deno: described(z.array(text), "The Deno permissions of the tools."),
  kernel: z.enum(["landlock", "mounts", "seatbelt", "none"]),
  network: described(z.enum(["off", "loopback", "hosts", "on"]), "What commands could reach."),
  gaps: described(z.array(text), "What this machine could not enforce, and what ran outside the sandbox."),
});

/** The result of a run. */
export const resultSchema = exactly<Envelope>()(z.object({
  status: z.enum(["ok", "error"]),
  session_id: described(text, "Empty if the run never began."),
  turn_id: z.optional(text),
  cwd: text,
  model: text,
  final_text: described(z.nullable(text), "The answer. Null unless the run succeeded."),
  partial_text: described(z.optional(text), "What the model had said when the run failed."),
  output: described(z.optional(json), "The answer as JSON, valid against the spec's output.schema."),
  error: z.optional(failure),
  replay_path: z.optional(text),
  usage: z.optional(usage),
  tool_calls: described(z.optional(count), "The calls that ran, failed ones included."),
  finish_reason_missing: described(z.boolean(), "The server did not say why some reply ended."),
  warnings: z.array(text),
  fallback_model: described(z.optional(text), "The model that last answered in place of the configured one."),
  changes: described(
    z.array(z.object({ path: text, kind: z.enum(["added", "modified", "deleted"]) })),
    "The files that tools and commands changed, relative to cwd.",
  ),
  verification: described(
    z.optional(z.array(z.object({ command: text, exit_code: z.nullable(z.number()), duration_ms: count }))),
    "The verify commands of the last attempt.",
  ),
  proof: described(
    z.optional(
      z.object({ base: z.optional(text), patch_sha256: text, before: z.optional(z.enum(["failed", "passed"])) }),
    ),
    "Present only if the base, with the patch and setup, is known to pass the verify commands.",
  ),
  patch: described(
    z.optional(z.object({ sha256: text, base: z.optional(text) })),
    "With --out: the digest of the folder's changes.patch, and the commit that it applies to.",
  ),
  changed_lines: described(z.optional(count), "Added and removed lines. Only with candidates.pick: smallest."),
  candidates: described(
    z.optional(z.array(z.object({
      model: text,
      status: z.enum(["ok", "error", "cancelled"]),
      error: z.optional(failure),
      usage: z.optional(usage),
      duration_ms: count,
      changed_lines: z.optional(count),
    }))),
    "The tries that started, in order. usage and tool_calls cover them all.",
  ),
  kept_processes: described(
    z.optional(z.array(z.object({ pid: count, command: text }))),
    "With keep_processes: what still ran when the run ended, without its children.",
  ),
  refusals: described(
    z.array(z.object({ tool_name: text, args: jsonObject, reason: text })),
    "The calls that were not allowed to run.",
  ),
  enforcement: z.optional(enforcement),
  duration_ms: count,
  audit_head: described(z.optional(text), "The hash of the replay's last line."),
}));
