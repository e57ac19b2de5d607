import { findNestedSecrets } from "../config/checkout.ts";
import type { Configuration } from "../config/configuration.ts";
import type { Extension, ExtensionContext } from "../core/extension.ts";
import type { Places } from "../core/places.ts";
import type { Tool } from "../core/tool.ts";
import type { ToolPipeline } from "../core/turn_state.ts";
import { createInstructions } from "../extensions/instructions/instructions.ts";
import { createMemory } from "../extensions/memory/memory.ts";
import { fileMemoryStores } from "../extensions/memory/sqlite/lazy_store.ts";
import { createTodoList } from "../extensions/todo_list.ts";
import { builtInTools } from "../tools/built_in.ts";
import { webOptionsFrom } from "../tools/web/options.ts";
import { AuditRecorder } from "./audit_recorder.ts";
import type { AgentaoOptions } from "./options.ts";
import { Permissions } from "./permissions.ts";
import type { ResolvedOptions } from "./resolve_options.ts";
import { type Storage, workspaceStorage } from "./storage.ts";

/** The extensions that exist only once the agent has started. Each is set at once, so that it gets closed. */
type StartedExtensions = {
  mcp?: Extension;
  skills?: Extension;
  subAgents?: Extension;
  hooks?: Extension;
  hosts?: readonly Extension[];
};

/** The parts of an agent that depend on its configuration and on the machine. */
export type AgentParts = ReturnType<typeof assemble>;

/** Builds an agent's parts. Every entry point comes through here. It starts no process and connects to nothing. */
export function assemble(resolved: ResolvedOptions, configuration: Configuration) {
  const { options, redactor, events, warnings: { add: warn } } = resolved;
  const { workingDirectory, home, agentaoHome, environment, settings, fromEnvironment } = configuration;
  const places: Places = { workingDirectory, home, agentaoHome };
  for (const secret of configuration.secrets) redactor.add(secret);

  const auditKey = environment.AGENTAO_AUDIT_KEY?.trim() || undefined;
  const local = workspaceStorage({ ...places, settings: settings.replay, auditKey }, options.replayRoot);
  const storage: Partial<Storage> = options.storage === "local"
    ? { ...local, memory: undefined }
    : options.storage ?? {};

  const permissions = new Permissions(places, configuration, options);
  const { sandbox } = permissions;
  if (fromEnvironment) {
    sandbox.beforeFirstUse(async (signal) => {
      for (const secret of await findNestedSecrets(workingDirectory, warn, signal)) redactor.add(secret);
    });
  }
  const shell = options.shell ?? sandbox.shell;
  const web = options.web ?? (fromEnvironment ? webOptionsFrom(environment, warn) : {});
  const builtIns = builtInTools({ shellName: shell.shellName ?? "shell", web, environment });

  const extensionContext: ExtensionContext = {
    ...configuration,
    sessionId: () => events.sessionId,
    mode: () => permissions.mode,
    emit: (event) => events.emit(event),
    redactor,
  };
  const todoList = createTodoList();
  const memoryStores = chooseMemoryStores(options, configuration, storage);
  const memory = memoryStores && createMemory(extensionContext, memoryStores);
  const instructions: Extension = options.projectInstructions === undefined
    ? createInstructions(extensionContext, {
      files: options.filesystem,
      mayRead: (path) => permissions.policy().mayRead(path),
    })
    : { systemText: () => options.projectInstructions };
  const started: StartedExtensions = {};

  // Extensions are asked in this order, and closed in the reverse one. Hooks come after the sub-agents, so that a Stop
  // hook sees the answer that takes their results into account. The host's come last, so that its checks judge what
  // the turn really leaves.
  const extensions = (): Extension[] =>
    [
      todoList,
      memory,
      started.mcp,
      started.skills,
      started.subAgents,
      instructions,
      started.hooks,
      ...started.hosts ?? [],
    ]
      .filter((extension) => extension !== undefined);

  const pipeline: ToolPipeline = {
    places,
    files: options.filesystem ?? sandbox.files,
    shell,
    tempDirectory: () => sandbox.tempDirectory,
    policy: (approvals) => permissions.policy(approvals),
    remember: (approval) => permissions.remember(approval),
    redactor,
    changes: { count: 0 },
    extensions,
    interactionPolicy: options.interactionPolicy ?? "continue",
    approval: options.approval,
    askUser: options.askUser,
  };
  return {
    configuration,
    permissions,
    extensionContext,
    storage,
    recorder: new AuditRecorder(storage.audit ?? local.audit, events, warn),
    todoList,
    memory,
    started,
    /** The tools of the product and of the extensions, before the host's choices are applied. */
    providedTools: (): Tool[] => [...builtIns, ...extensions().flatMap((extension) => extension.tools?.() ?? [])],
    pipeline,
  };
}

/** With the host's own files, or in an isolated run, no file is a memory store unless the host names it. */
function chooseMemoryStores(options: AgentaoOptions, configuration: Configuration, storage: Partial<Storage>) {
  const { fromEnvironment, isolated } = configuration;
  const onDisk = options.filesystem || (fromEnvironment && isolated) ? undefined : fileMemoryStores(configuration);
  const project = options.memoryStore ?? storage.memory ?? onDisk?.project;
  return project && { project, user: fromEnvironment ? onDisk?.user : undefined };
}
