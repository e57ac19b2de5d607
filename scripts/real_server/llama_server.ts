import { dirname, join, resolve } from "node:path";
import { scratchFolder } from "../files.ts";
import { exists, root, run, toolsFolder } from "../shell.ts";
import { convertToGguf, DESCRIPTION_FILES } from "./gguf.ts";
import { freePort, installFromCondaForge, type RealServer, startService } from "./service.ts";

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

export type LlamaOptions = {
  /** A `llama-server` program. Default: conda-forge's, installed into `.tools/`. */
  program?: string;
  /** A GGUF file whose chat template can call tools. Default: `model`, downloaded into `.tools/`. */
  gguf?: string;
  model: keyof typeof MODELS;
  contextTokens: number;
  threads: number;
};

/** Starts llama.cpp's server on loopback, and waits until its model is loaded. */
export async function startLlamaServer(options: LlamaOptions): Promise<RealServer> {
  const { gguf, model, contextTokens, threads } = options;
  const [port, key] = [freePort(), crypto.randomUUID()];
  const flags = {
    "--model": await modelFile(options),
    ...!gguf && { "--chat-template-file": join(root, `scripts/real_server/${model}.jinja`) },
    "--host": "127.0.0.1",
    "--port": port,
    "--ctx-size": contextTokens,
    "--threads": threads,
    "--parallel": 1,
  };
  const origin = `http://127.0.0.1:${port}`;
  return {
    environment: { OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: key, OPENAI_MODEL: gguf ?? MODELS[model].name },
    [Symbol.asyncDispose]: await startService({
      name: "llama-server",
      command: [await serverProgram(options), "--jinja", ...Object.entries(flags).flat().map(String)],
      env: { LLAMA_API_KEY: key },
      readyUrl: `${origin}/health`,
    }),
  };
}

/** The path of the GGUF file that the options name. */
export async function modelFile(options: LlamaOptions): Promise<string> {
  return options.gguf
    ? resolve(options.gguf)
    : await downloadedModel(MODELS[options.model], await serverProgram(options));
}

async function serverProgram({ program }: LlamaOptions): Promise<string> {
  return program ?? await installFromCondaForge("llama.cpp", "llama-server");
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
