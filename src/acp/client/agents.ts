import { didYouMean } from "../../base/text.ts";
import type { StopReason } from "../../libs/acp.ts";
import { configuredAgents } from "./config.ts";
import { AcpClientError } from "./errors.ts";
import { type AgentState, RemoteAgent, type RemoteAgentOptions } from "./remote_agent.ts";

/** `problem` is the agent's most recent error. */
export type AgentStatus = { name: string; state: AgentState; description: string; problem?: string };

/** The external ACP agents that a project configures. A method that fails throws an `AcpClientError`. */
export type AcpAgents = {
  list(): AgentStatus[];
  /** Without a name, starts each agent that has `autoStart`. One of those that fails shows its `problem` in the list. */
  start(name?: string): Promise<void>;
  stop(name: string): Promise<void>;
  restart(name: string): Promise<void>;
  /** Cancels the prompt under way, if there is one. */
  cancel(name: string): void;
  /** The last lines of its error output. */
  logs(name: string, count?: number): string[];
  /** Starts the agent if necessary, and streams its reply to the user. Aborting gives `cancelled`. */
  send(name: string, text: string, signal?: AbortSignal): Promise<StopReason>;
  /** The agent that a line of input is meant for, and the rest of the line, which may be empty. */
  addressedIn(input: string): { name: string; text: string } | undefined;
  close(): Promise<void>;
};

/** Reads the project's `acp.json`. It starts nothing, and the protocol's library loads with the first agent. */
export async function loadAcpAgents(options: RemoteAgentOptions): Promise<AcpAgents> {
  const configs = Object.entries(await configuredAgents(options.context));
  const agents = new Map(configs.map(([name, config]) => [name, new RemoteAgent(name, config, options)]));

  function named(name: string): RemoteAgent {
    const agent = agents.get(name);
    if (agent) return agent;
    const message = `There is no agent "${name}" in a trusted .agentao/acp.json${didYouMean(name, agents.keys())}`;
    throw new AcpClientError("server_not_found", message);
  }

  return {
    list: () =>
      [...agents.values()].map(({ name, state, config: { description }, problem }) => ({
        name,
        state,
        description,
        ...problem && { problem },
      })),
    async start(name) {
      if (name) return await named(name).start();
      await Promise.allSettled(agents.values().filter(({ config }) => config.autoStart).map((agent) => agent.start()));
    },
    stop: async (name) => await named(name).stop(),
    async restart(name) {
      await named(name).stop();
      await named(name).start();
    },
    cancel: (name) => named(name).cancel(),
    logs: (name, count = 50) => named(name).logs(count),
    send: async (name, text, signal) => await named(name).send(text, signal),
    addressedIn: (input) => parseAddress(input, [...agents.keys()]),
    close: async () => void await Promise.all([...agents.values()].map((agent) => agent.stop())),
  };
}

/** Reads `@name text`, `name: text`, `让 name text` and `请 name text`. The longest name that fits wins. */
function parseAddress(input: string, names: string[]): { name: string; text: string } | undefined {
  for (const name of names.sort((a, b) => b.length - a.length)) {
    const word = RegExp.escape(name);
    const address = new RegExp(`^\\s*(?:(?:@|[让请]\\s*)${word}(?:[\\s:：]|$)|${word}\\s*[:：])`).exec(input);
    if (address) return { name, text: input.slice(address[0].length).trim() };
  }
}
