import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchFolder } from "../files.ts";
import { exists, root, run, toolsFolder } from "../shell.ts";
import { convertToGguf, DESCRIPTION_FILES } from "./gguf.ts";

type Model = { name: string; weightFiles: string[]; quantisation: string };

/** One to check an exchange with, and one that was trained on tool calls. Each has a template in this folder. */
const MODELS = {
  smollm2: { name: "HuggingFaceTB/SmolLM2-135M-Instruct", weightFiles: ["model.safetensors"], quantisation: "Q8_0" },
  smollm3: {
    name: "HuggingFaceTB/SmolLM3-3B",
    weightFiles: ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"],
    quantisation: "Q4_0",
  },
} satisfies Record<string, Model>;
const START_TIMEOUT_MS = 180_000;

export type LlamaOptions = {
  /** A `llama-server` program. Default: conda-forge's, installed into `.tools/`. */
  program?: string;
  /** A GGUF file whose chat template can call tools. Default: `model`, downloaded into `.tools/`. */
  gguf?: string;
  model: keyof typeof MODELS;
  contextTokens: number;
  threads: number;
};

/** A running server. Disposing of it stops it. */
export type LlamaServer = AsyncDisposable & {
  /** The variables that point Agentao at it. */
  environment: { OPENAI_BASE_URL: string; OPENAI_API_KEY: string; OPENAI_MODEL: string };
};

/** Starts llama.cpp's server on loopback, at low priority, and waits until its model is loaded. */
export async function startLlamaServer(options: LlamaOptions): Promise<LlamaServer> {
  const { program = await installedServer(), gguf, model, contextTokens, threads } = options;
  const [port, key] = [freePort(), crypto.randomUUID()];
  const log = join(toolsFolder, "llama-server.log");
  await Deno.mkdir(toolsFolder, { recursive: true });
  const flags = {
    "--model": gguf ?? await downloadedModel(MODELS[model], program),
    ...!gguf && { "--chat-template-file": join(root, `scripts/real_server/${model}.jinja`) },
    "--host": "127.0.0.1",
    "--port": port,
    "--ctx-size": contextTokens,
    "--threads": threads,
    "--parallel": 1,
    "--log-file": log,
  };
  const server = new Deno.Command("nice", {
    args: [program, "--jinja", ...Object.entries(flags).flat().map(String)],
    env: { LLAMA_API_KEY: key },
    stdin: "null",
    stdout: "null",
    stderr: "null",
  }).spawn();
  let running = true;
  const ended = server.status.then(() => running = false);
  async function stop(): Promise<void> {
    if (running) server.kill("SIGKILL");
    await ended;
  }

  const origin = `http://127.0.0.1:${port}`;
  const isReady = () =>
    fetch(`${origin}/health`).then((response) => response.text().then(() => response.ok), () => false);
  for (const deadline = Date.now() + START_TIMEOUT_MS; !await isReady(); await sleep(200)) {
    if (running && Date.now() < deadline) continue;
    await stop();
    throw new Error(`${program} did not start; see ${log}`);
  }
  return {
    environment: { OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: key, OPENAI_MODEL: gguf ?? MODELS[model].name },
    [Symbol.asyncDispose]: stop,
  };
}

function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

async function installedServer(): Promise<string> {
  const prefix = join(toolsFolder, "llama.cpp");
  const program = join(prefix, "bin/llama-server");
  if (await exists(program)) return program;
  await run([
    "micromamba",
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    prefix,
    "--override-channels",
    "--channel",
    "conda-forge",
    "llama.cpp=*=cpu*",
  ])
    .catch((error) => {
      throw error instanceof Deno.errors.NotFound
        ? new Error("Install micromamba, or name a llama-server program with --server")
        : error;
    });
  return program;
}

/** Gives the path of a model's GGUF file. It is quantised, which a processor runs several times as fast. */
async function downloadedModel({ name, weightFiles, quantisation }: Model, server: string): Promise<string> {
  const path = join(toolsFolder, "models", name, `${quantisation.toLowerCase()}.gguf`);
  if (await exists(path)) return path;
  console.error(`Downloading ${name}`);
  await using staging = await scratchFolder(toolsFolder);
  for (const file of [...DESCRIPTION_FILES, ...weightFiles]) await download(name, file, staging.path);
  const [wide, narrow] = [join(staging.path, "wide.gguf"), join(staging.path, "narrow.gguf")];
  await Deno.writeFile(wide, ReadableStream.from(convertToGguf(staging.path, weightFiles)));
  // With fewer bits for its embedding, a model no longer finds rare tokens, such as the one that opens a call.
  const quantise = [
    join(dirname(server), "llama-quantize"),
    "--token-embedding-type",
    "Q8_0",
    wide,
    narrow,
    quantisation,
  ];
  await run(quantise, { stdout: "null", stderr: "null" });
  await Deno.mkdir(dirname(path), { recursive: true });
  await Deno.rename(narrow, path);
  return path;
}

async function download(model: string, file: string, folder: string): Promise<void> {
  const response = await fetch(
    `${Deno.env.get("HF_ENDPOINT") ?? "https://huggingface.co"}/${model}/resolve/main/${file}`,
  );
  if (!response.ok || !response.body) throw new Error(`Cannot download ${file} of ${model}: status ${response.status}`);
  await Deno.writeFile(join(folder, file), response.body);
}
