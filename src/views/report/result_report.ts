import { unlessFailing } from "../../os/files.ts";
import { readReplayEvents } from "../../records/replay/decode.ts";
import { verifyReplay } from "../../records/replay/verify.ts";
import { htmlReport } from "./page.ts";
import { readPatch } from "./patch.ts";
import { buildTimeline } from "./timeline.ts";
import type { ReportedResult } from "./verdict.ts";

/** The page of a result folder. A run that never began has no replay, and a patch may be too large to show. */
export function resultReport(
  result: ReportedResult,
  { replayPath, patchPath }: { replayPath?: string; patchPath: string },
  auditKey?: string,
): string {
  return htmlReport(
    buildTimeline(replayPath ? readReplayEvents(replayPath) : []),
    replayPath ? verifyReplay(replayPath, { key: auditKey, head: result.audit_head }) : undefined,
    unlessFailing(() => readPatch(patchPath)),
    result,
  );
}
