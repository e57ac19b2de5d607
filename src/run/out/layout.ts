/** The files of a result folder, which `run --out`, `review --out` and each task of a batch write. */
export const RESULT_FILES = {
  result: "result.json",
  patch: "changes.patch",
  report: "report.html",
  replay: "replay.jsonl",
  session: "session.jsonl",
} as const;
