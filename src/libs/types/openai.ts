// Types only, so nothing of the package is downloaded or loaded to run the program.
export type * as Chat from "npm:openai@7.83.0/resources/chat/completions";
export type { CompletionUsage } from "npm:openai@7.83.0/resources/completions";
export type * as Responses from "npm:openai@7.83.0/resources/responses/responses";
export type { ReasoningEffort } from "npm:openai@7.83.0/resources/shared";
