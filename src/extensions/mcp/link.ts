import type { Transport } from "../../libs/mcp_client.ts";

/** The most that one message from a server may take up. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

/** The error code of the answer that we make up for a request whose stream has ended without one. */
export const STREAM_ENDED = -32_099;

/** The transport of one connection attempt, with the diagnostics that are particular to its kind. */
export type McpLink = {
  transport: Transport;
  /** How the server's process ended, and the end of its error output. */
  describeExit?(): string | undefined;
  /** After a failed handshake, names the likely mistake in the configuration. */
  explainHandshake?(): Promise<string | undefined>;
  /** During a slow handshake, says why it will never finish, if that can be told. */
  explainSilence?(): Promise<string | undefined>;
  /** Releases everything. `gracefully` gives a working server the chance to tidy up. It never rejects. */
  close(gracefully: boolean): Promise<void>;
};
