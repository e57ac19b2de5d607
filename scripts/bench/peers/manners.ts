import { join } from "node:path";
import type { Environment } from "../../../src/base/json.ts";
import { type Call, CONTEXT_TOKENS, MODEL, PROMPT } from "../script.ts";
import type { Api } from "../wire.ts";

type ToolUse = Omit<Call, "expect">;

/** How an agent is started with no person and no network, and what it calls its tools. */
export type Manner = {
  api: Api;
  sandbox: boolean;
  launch(
    place: { home: string; url: string },
  ): { args: string[]; homeFiles: Record<string, string>; env?: Environment };
  command(command: string): ToolUse;
  read(path: string): ToolUse;
};

export const AGENTAO: Manner = {
  api: "chat",
  sandbox: true,
  launch: ({ home }) => ({
    args: ["run", "--spec", join(home, "task.yaml"), "--format", "json"],
    homeFiles: {
      "task.yaml": `prompt: ${PROMPT}\nmax_iterations: 500\npermissions:\n  allow:\n    - tool: run_shell_command\n`,
    },
  }),
  command: (command) => ({ name: "run_shell_command", args: { command } }),
  read: (file_path) => ({ name: "read_file", args: { file_path } }),
};

const CODEX: Manner = {
  api: "responses",
  sandbox: true,
  launch: ({ url }) => ({
    args: ["exec", "--sandbox", "workspace-write", "--skip-git-repo-check", PROMPT],
    homeFiles: {
      ".codex/config.toml": Object.entries({
        "model": MODEL,
        "model_context_window": CONTEXT_TOKENS,
        "model_provider": "bench",
        "model_providers.bench.name": "bench",
        "model_providers.bench.base_url": url,
        "model_providers.bench.env_key": "OPENAI_API_KEY",
        "model_providers.bench.wire_api": "responses",
        // Each of these would wait for a network that is not there.
        "analytics.enabled": false,
        "check_for_update_on_startup": false,
        "features.api_key_model_discovery": false,
        "features.apps": false,
        "features.plugins": false,
        "feedback.enabled": false,
        "web_search": "disabled",
      }).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join(""),
    },
  }),
  command: (cmd) => ({ name: "exec_command", args: { cmd } }),
  // It has no tool for reading.
  read: (path) => CODEX.command(`cat '${path}'`),
};

const PI: Manner = {
  api: "chat",
  sandbox: false,
  launch({ url }) {
    const models = [{ id: MODEL, contextWindow: CONTEXT_TOKENS }];
    const bench = { api: "openai-completions", baseUrl: url, apiKey: "$OPENAI_API_KEY", models };
    return {
      args: ["--model", `bench/${MODEL}`, "-p", PROMPT],
      homeFiles: { ".pi/agent/models.json": JSON.stringify({ providers: { bench } }) },
      env: { PI_OFFLINE: "1", PI_TELEMETRY: "0" },
    };
  },
  command: (command) => ({ name: "bash", args: { command } }),
  read: (path) => ({ name: "read", args: { path } }),
};

export const MANNERS: Readonly<Record<string, Manner>> = {
  binary: AGENTAO,
  bundle: AGENTAO,
  codex: CODEX,
  pi: PI,
  python: { ...AGENTAO, sandbox: false },
};
