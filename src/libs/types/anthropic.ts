// Types only, so nothing of the package is downloaded or loaded to run the program. This is the last release for
// version 2023-06-01 of the API, which is the one that is sent, since gateways and local servers all know it.
export type * as Messages from "npm:@anthropic-ai/sdk@0.137.0/resources/messages/messages";
export type { ErrorResponse } from "npm:@anthropic-ai/sdk@0.137.0/resources/shared";
