import type { JsonObject } from "../../src/base/json.ts";

/** A tool call, and a text that its result must hold. The text must not be in the arguments, which some agents echo. */
export type Call = { name: string; args: JsonObject; expect: string };

/** What the model does in one run: a reply for each list of calls, then the answer, a word a chunk. */
export type Script = {
  steps: readonly (readonly Call[])[];
  answer: string;
  /** The reply to each request that offers no tools, which is how a summary is asked for. By default none is due. */
  summary?: string;
  /** How many conversations play it, in turn or side by side. By default one does. */
  conversations?: number;
  /** Sees each request other than for a summary. The time that it takes counts against the agent. */
  observe?(body: Uint8Array, index: number): void;
};

export const PROMPT = "Do the task.";
export const MODEL = "scripted";
/** So wide that no agent compacts, which would take a request that no script has. */
export const CONTEXT_TOKENS = 2_000_000;

export const times = <T>(count: number, item: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => item(index));

/** A script with one call a reply. */
export const calling = (calls: readonly Call[]): Script => ({
  steps: calls.map((call) => [call]),
  answer: "All done.",
});

export const streaming = (words: number): Script => ({ steps: [], answer: times(words, (n) => `w${n}`).join(" ") });

/** A command whose output differs from its text. */
export const echoing = (index: number): { command: string; expect: string } => ({
  command: `echo step-'${index}'-ran`,
  expect: `step-${index}-ran`,
});
