import { join } from "node:path";
import { toolsFolder } from "../shell.ts";
import { type LlamaOptions, modelFile } from "./llama_server.ts";
import { freePort, installFromCondaForge, type RealServer, startService } from "./service.ts";

const MODEL = "tiny";

/** The model was not trained on calls, and makes none without examples. */
const example = (file: string) =>
  `<|im_start|>user\nRead ${file}<|im_end|>\n<|im_start|>assistant\n` +
  `<tool_call>{"name": "read_file", "arguments": {"file_path": "${file}"}}</tool_call><|im_end|>\n` +
  "<|im_start|>tool\nTo do.<|im_end|>\n<|im_start|>assistant\nIt says: To do.<|im_end|>\n";

/** Ollama offers tools only to a model whose template names them, and finds calls by the tag that the template writes. */
const TEMPLATE = `<|im_start|>system
{{ .System }}{{ if .Tools }}
Call a tool as <tool_call>{"name": ..., "arguments": ...}</tool_call>. The tools:{{ range .Tools }} {{ .Function }}{{ end }}
{{- end }}<|im_end|>
{{ if .Tools }}${example("README.md")}${
  example("src/main.c")
}{{ end }}{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
`;

/** Starts Ollama with the same model file as llama.cpp gets, and with a home folder of its own. */
export async function startOllama(options: LlamaOptions): Promise<RealServer> {
  const program = await installFromCondaForge("ollama", "ollama");
  const [host, home] = [`127.0.0.1:${freePort()}`, join(toolsFolder, "ollama-home")];
  await Deno.mkdir(home, { recursive: true });
  const recipe = join(home, "Modelfile");
  await Deno.writeTextFile(
    recipe,
    `FROM ${await modelFile(options)}\nTEMPLATE """${TEMPLATE}"""\nPARAMETER num_thread ${options.threads}\n`,
  );
  const env = {
    HOME: home,
    OLLAMA_HOST: host,
    OLLAMA_NO_CLOUD: "1",
    OLLAMA_CONTEXT_LENGTH: `${options.contextTokens}`,
  };
  const stop = await startService({ name: "ollama", command: [program, "serve"], env, readyUrl: `http://${host}` });
  const created = await new Deno.Command(program, { args: ["create", MODEL, "--file", recipe], env }).output();
  if (!created.success) {
    await stop();
    throw new Error(`Ollama did not take the model: ${new TextDecoder().decode(created.stderr)}`);
  }
  return {
    environment: { OPENAI_BASE_URL: `http://${host}/v1`, OPENAI_API_KEY: "unused", OPENAI_MODEL: MODEL },
    [Symbol.asyncDispose]: stop,
  };
}
