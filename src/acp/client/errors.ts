/** Why an external agent could not be used. */
export type AcpErrorCode =
  | "config_invalid"
  | "server_not_found"
  | "process_start_fail"
  | "handshake_fail"
  | "request_timeout"
  | "transport_disconnect"
  | "protocol_error"
  | "server_busy";

/** The message names the agent and the cause. It may quote that agent, so it is not safe for a terminal as it is. */
export class AcpClientError extends Error {
  override readonly name = "AcpClientError";

  constructor(readonly code: AcpErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
  }
}
