import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { JsonObject } from "../../../src/base/json.ts";

/**
 * Sends one prompt to a new session, as an editor does, and gives the streamed answer. It reads the lines itself,
 * since the SDK's validation of each message would count as the server's time.
 */
export async function promptOverAcp(server: Deno.ChildProcess, cwd: string, text: string): Promise<string> {
  const input = server.stdin.getWriter();
  const lines = createInterface({ input: Readable.from(server.stdout) })[Symbol.asyncIterator]();
  let answer = "";

  async function request(method: string, params: JsonObject): Promise<JsonObject> {
    await input.write(new TextEncoder().encode(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`));
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = JSON.parse(line.value);
      if (message.result && message.id === method) return message.result;
      if ("id" in message) throw new Error(`${method} was answered with ${line.value}`);
      const { sessionUpdate, content } = message.params.update ?? {};
      if (sessionUpdate === "agent_message_chunk") answer += content.text;
    }
    throw new Error(`The server ended without answering ${method}`);
  }

  await request("initialize", { protocolVersion: 1, clientCapabilities: {} });
  const { sessionId } = await request("session/new", { cwd, mcpServers: [] });
  await request("session/prompt", { sessionId: sessionId!, prompt: [{ type: "text", text }] });
  await input.close();
  return answer;
}
