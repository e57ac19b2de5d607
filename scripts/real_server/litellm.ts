import { join } from "node:path";
import { exists, run, toolsFolder } from "../shell.ts";
import { freePort, type RealServer, startService } from "./service.ts";

const VERSION = "1.108.22";
const MODEL = "scripted";

type Upstream = { messages: { role: string }[]; max_tokens?: number; max_completion_tokens?: number };

/** Starts LiteLLM's proxy, with a scripted chat server behind it that has a window of `contextTokens`. */
export async function startLiteLlm({ contextTokens }: { contextTokens: number }): Promise<RealServer> {
  const program = await installedProxy();
  const resources = new AsyncDisposableStack();
  const upstream = resources.use(Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    async (request) =>
      request.method === "POST"
        ? scriptedReply(await request.json(), contextTokens)
        : new Response(null, { status: 404 }),
  ));
  const [port, key, config] = [freePort(), `sk-${crypto.randomUUID()}`, join(toolsFolder, "litellm.yaml")];
  // LiteLLM translates every API to chat for this kind of server.
  const route = { model: `lm_studio/${MODEL}`, api_base: `http://127.0.0.1:${upstream.addr.port}/v1` };
  await Deno.writeTextFile(config, JSON.stringify({ model_list: [{ model_name: MODEL, litellm_params: route }] }));
  const stop = await startService({
    name: "litellm",
    command: [program, "--config", config, "--host", "127.0.0.1", "--port", String(port)],
    // Without the second variable, it downloads its table of prices.
    env: { LITELLM_MASTER_KEY: key, LITELLM_LOCAL_MODEL_COST_MAP: "True" },
    readyUrl: `http://127.0.0.1:${port}/health/liveliness`,
  }).catch(async (error) => {
    await resources.disposeAsync();
    throw error;
  });
  resources.defer(stop);
  return {
    environment: { OPENAI_BASE_URL: `http://127.0.0.1:${port}/v1`, OPENAI_API_KEY: key, OPENAI_MODEL: MODEL },
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** Reads notes.txt and then answers, within the window and the limit on output. */
function scriptedReply({ messages, max_tokens, max_completion_tokens }: Upstream, contextTokens: number): Response {
  const tokensOf = (part: unknown) => Math.ceil(JSON.stringify(part).length / 4);
  if (tokensOf(messages) > contextTokens) {
    const message = `This model's maximum context length is ${contextTokens} tokens.`;
    return Response.json({ error: { message } }, { status: 400 });
  }
  const hasRead = messages.at(-1)?.role === "tool";
  const read = { name: "read_file", arguments: '{"file_path":"notes.txt"}' };
  const [delta, reason] = (max_tokens ?? max_completion_tokens ?? Infinity) < 10
    ? [{ content: "Once upon" }, "length"]
    : hasRead
    ? [{ content: "Done." }, "stop"]
    : [{ tool_calls: [{ index: 0, id: "call_1", type: "function", function: read }] }, "tool_calls"];
  const usage = {
    prompt_tokens: tokensOf(messages),
    completion_tokens: 2,
    total_tokens: tokensOf(messages) + 2,
    prompt_tokens_details: { cached_tokens: hasRead ? tokensOf(messages.slice(0, -2)) : 0 },
  };
  const events = [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { choices: [{ index: 0, delta: {}, finish_reason: reason }] },
    { choices: [], usage },
  ].map((event) => `data: ${JSON.stringify({ id: "reply", object: "chat.completion.chunk", ...event })}\n\n`);
  return new Response(`${events.join("")}data: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } });
}

async function installedProxy(): Promise<string> {
  const prefix = join(toolsFolder, "litellm");
  const program = join(prefix, "bin/litellm");
  if (await exists(program)) return program;
  await run(["python3", "-m", "venv", prefix]);
  await run([join(prefix, "bin/pip"), "install", "--quiet", `litellm[proxy]==${VERSION}`]);
  return program;
}
