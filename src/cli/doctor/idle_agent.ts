import { type Configuration, configurationFrom } from "../../config/configuration.ts";
import { Agentao } from "../../host/agentao.ts";
import type { AgentaoOptions } from "../../host/options.ts";
import { NO_MODEL } from "../no_model.ts";
import type { Examination } from "./examination.ts";

/** An agent under those files that could be read. It loads no extension, exports no trace and stores nothing. */
export function idleAgent(
  examination: Examination,
  files: Partial<Pick<Configuration, "ruleSets" | "settings">>,
  options: Partial<AgentaoOptions> = {},
): Agentao {
  const { managed } = examination;
  const { ruleSets = [], settings = { enableBuiltinAgents: false } } = files;
  const configuration = configurationFrom(examination, { managed, ruleSets, settings });
  return new Agentao(
    { workingDirectory: configuration.workingDirectory, llmClient: NO_MODEL, replay: false, ...options },
    { ...configuration, fromEnvironment: false, isolated: true },
  );
}
