import { join } from "node:path";
import type { Environment } from "../../../src/base/json.ts";
import { type Call, CONTEXT_TOKENS, PROMPT } from "../script.ts";
import type { Api } from "../wire.ts";

type ToolUse = Omit<Call, "expect">;

export type Route = { api: Api; model: string };

/** A command that must pass after the run, and the file that gets the run's patch. */
export type Proof = { check: string; patch: string };

/** How an agent is started with no person and no network, and what it calls its tools. */
export type Manner = {
  /** It is timed over the first. */
  apis: readonly [Api, ...Api[]];
  /** Whether it runs a check and writes a patch by itself. Otherwise a shell does both after it. */
  proves: boolean;
  launch(
    task: { home: string; url: string; route: Route; proof?: Proof },
  ): { args: string[]; homeFiles: Record<string, string>; env?: Environment };
  command(command: string): ToolUse;
  read(path: string): ToolUse;
  search(word: string): ToolUse;
};

export const AGENTAO: Manner = {
  apis: ["chat", "responses", "messages"],
  proves: true,
  launch({ home, route, proof }) {
    const spec = {
      prompt: PROMPT,
      max_iterations: 500,
      permissions: { allow: [{ tool: "run_shell_command" }] },
      ...proof && { verify: { commands: [proof.check] }, output: { patch: proof.patch } },
    };
    return {
      args: ["run", "--spec", join(home, "task.yaml"), "--format", "json"],
      homeFiles: {
        "task.yaml": Object.entries(spec).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`).join(""),
      },
      env: { OPENAI_API: route.api, OPENAI_MODEL: route.model },
    };
  },
  command: (command) => ({ name: "run_shell_command", args: { command } }),
  read: (file_path) => ({ name: "read_file", args: { file_path } }),
  search: (pattern) => ({ name: "search_file_content", args: { pattern } }),
};

export const CODEX: Manner = {
  apis: ["responses"],
  proves: false,
  launch: ({ url, route }) => ({
    args: ["exec", "--sandbox", "workspace-write", "--skip-git-repo-check", PROMPT],
    homeFiles: {
      ".codex/config.toml": Object.entries({
        "model": route.model,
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
  // It has no tools for reading and searching.
  read: (path) => CODEX.command(`cat '${path}'`),
  search: (word) => CODEX.command(`rg -n ${word} .`),
};

export const PI: Manner = {
  apis: ["chat", "responses", "messages"],
  proves: false,
  launch({ url, route }) {
    const models = [{ id: route.model, contextWindow: CONTEXT_TOKENS }];
    // Its own providers know the real models, and need only be pointed at the server.
    const [name, settings] = ({
      chat: ["bench", { baseUrl: url, api: "openai-completions", models }],
      responses: ["openai", { baseUrl: url }],
      messages: ["anthropic", { baseUrl: new URL(url).origin }],
    } as const)[route.api];
    const providers = { [name]: { ...settings, apiKey: "$OPENAI_API_KEY" } };
    return {
      args: ["--model", `${name}/${route.model}`, "-p", PROMPT],
      homeFiles: { ".pi/agent/models.json": JSON.stringify({ providers }) },
      env: { PI_OFFLINE: "1", PI_TELEMETRY: "0" },
    };
  },
  command: (command) => ({ name: "bash", args: { command } }),
  read: (path) => ({ name: "read", args: { path } }),
  // Its tool for searching is off by default.
  search: (word) => PI.command(`rg -n ${word} .`),
};

export const PYTHON: Manner = { ...AGENTAO, apis: ["chat"], proves: false };
