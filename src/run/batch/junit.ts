import { oneLine } from "../../base/text.ts";
import { type Content, markup } from "../../views/report/markup.ts";
import type { BatchSummary, TaskOutcome } from "./summary.ts";

/** A test case for each task. One that succeeded in an earlier run passes; one that never ran counts as skipped. */
export function formatJunit({ tasks, counts, duration_ms }: BatchSummary): string {
  const totals =
    markup`name="agentao batch" tests="${tasks.length}" failures="${counts.failed}" errors="${counts.interrupted}"`;
  const time = seconds(duration_ms);
  const lines = [
    markup`<?xml version="1.0" encoding="UTF-8"?>`,
    markup`<testsuites ${totals} time="${time}">`,
    markup`<testsuite ${totals} skipped="${counts.not_run}" time="${time}">`,
    ...tasks.map((task) =>
      markup`<testcase classname="${task.spec}" name="${task.name}" time="${seconds(task.duration_ms)}">
        ${resultElement(task)}
      </testcase>`
    ),
    markup`</testsuite>`,
    markup`</testsuites>`,
  ];
  // XML forbids the characters U+FFFE and U+FFFF.
  return lines.map(({ source }) => `${source}\n`).join("").replace(/[\ufffe\uffff]/g, "\ufffd");
}

function resultElement({ status, error }: TaskOutcome): Content {
  if (status === "not_run") return markup`<skipped message="The batch stopped before this task"/>`;
  const tag = status === "failed" ? "failure" : "error";
  return error &&
    markup`<${tag} type="${error.type}" message="${oneLine(error.message, 200)}">${error.message}</${tag}>`;
}

function seconds(durationMs: number): string {
  return (durationMs / 1000).toFixed(3);
}
