import type { Tool } from "../../core/tool.ts";
import type { McpTransportKind } from "./config.ts";

/** The state of one server. */
export type McpServerStatus = {
  name: string;
  status: "disconnected" | "connecting" | "connected" | "error";
  transport?: McpTransportKind;
  /** The protocol version that was agreed. */
  protocol?: string;
  /** How many tools it lists. */
  tools: number;
  trusted: boolean;
  error?: string;
};

/** A prompt template that a server offers to people. */
export type McpPrompt = {
  server: string;
  name: string;
  description?: string;
  arguments: { name: string; description?: string; required?: boolean }[];
};

/** Something that a server offers for reading. With `isTemplate`, the `uri` has `{parts}` to fill in. */
export type McpResource = {
  server: string;
  uri: string;
  name: string;
  description?: string;
  mimeType?: string;
  isTemplate: boolean;
};

/** An agent's MCP servers. A member that is given a name rejects one that is not configured. */
export type Mcp = {
  status(): McpServerStatus[];
  /** A server's tools, as the model gets them. */
  toolsOf(server: string): readonly Tool[];
  /** Ends the connection and the server's process. The next call to one of its tools connects again. */
  disconnect(server: string): Promise<void>;
  /** The prompts of the connected servers. One that cannot list them is left out, with a warning. */
  listPrompts(signal?: AbortSignal): Promise<McpPrompt[]>;
  /** A prompt's messages, filled in, as one text. */
  getPrompt(server: string, name: string, args?: Record<string, string>, signal?: AbortSignal): Promise<string>;
  /** The resources of the connected servers. One that cannot list them is left out, with a warning. */
  listResources(signal?: AbortSignal): Promise<McpResource[]>;
  /** A resource's text. Binary contents are only named. */
  readResource(server: string, uri: string, signal?: AbortSignal): Promise<string>;
};
