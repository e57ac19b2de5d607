import { didYouMean } from "../../base/text.ts";
import { configuredAgents } from "./config.ts";
import { AcpClientError } from "./errors.ts";
import { RemoteAgent, type RemoteAgentOptions } from "./remote_agent.ts";

/** The external ACP agents that a project configures. A method that fails throws an `AcpClientError`. */
export type AcpAgents = Awaited<ReturnType<typeof loadAcpAgents>>;

/** Reads the project's `acp.json`. It starts nothing, and the protocol's library loads with the first agent. */
export async function loadAcpAgents(options: RemoteAgentOptions) {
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
    /** Without a name, starts each agent that has `autoStart`. One that fails shows its `problem` in the list. */
    async start(name?: string) {
      if (name) return await named(name).start();
      await Promise.allSettled(agents.values().filter(({ config }) => config.autoStart).map((agent) => agent.start()));
    },
    stop: async (name: string) => await named(name).stop(),
    async restart(name: string) {
      await named(name).stop();
      await named(name).start();
    },
    cancel: (name: string) => named(name).cancel(),
    logs: (name: string, count = 50) => named(name).logs(count),
    /** Starts the agent if necessary, and streams its reply to the user. Aborting gives `cancelled`. */
    send: async (name: string, text: string, signal?: AbortSignal) => await named(name).send(text, signal),
    /** The agent that a line of input is meant for, and the rest of the line, which may be empty. */
    addressedIn: (input: string) => parseAddress(input, [...agents.keys()]),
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
