import { defineTool } from "../../core/define_tool.ts";
import type { Extension, ExtensionContext } from "../../core/extension.ts";
import * as z from "../../libs/zod.ts";
import type { Memory, MemoryStores } from "./api.ts";
import type { MemoryManager } from "./manager.ts";
import { MEMORY_TYPES, scopeFor } from "./scope.ts";

export type { Memory } from "./api.ts";

/** Every run makes this, so it holds only the tool's schema. The rest loads once there is something to read or save. */
export function createMemory(host: ExtensionContext, stores: MemoryStores): Extension & Memory {
  let loading: Promise<MemoryManager> | undefined;
  const manager = () => loading ??= import("./manager.ts").then(({ MemoryManager }) => new MemoryManager(host, stores));
  const anyStoreExists = () => [stores.project, stores.user].some((store) => store && store.exists?.() !== false);

  const request = z.object({
    key: z.string(),
    value: z.string(),
    tags: z.optional(z.array(z.string())),
    scope: z.optional(z.enum(["user", "project"])),
    type: z.optional(z.enum(MEMORY_TYPES)),
  });
  const tools = [defineTool({
    name: "save_memory",
    description: "Remember a fact for later sessions.",
    // Policy asks before a save to the user's scope, so it has to see the scope that the save will really have.
    parameters: z.pipe(request, z.transform((args) => ({ ...args, scope: scopeFor(args, stores) }))),
    needsApproval: ({ scope }) => scope === "user" ? "every project would see this memory" : undefined,
    ruleArguments: ["scope"],
    execute: async (args) => (await manager()).saveForModel(args),
  })];

  return {
    tools: () => tools,
    systemText: async () => anyStoreExists() ? await (await manager()).systemText() : undefined,
    beforeTurn: async (turn) => anyStoreExists() ? await (await manager()).recall(turn) : undefined,
    async afterSummary(summary) {
      // Nobody asked for this write, so it creates no file, and changes none in a mode that promises not to.
      const mayWrite = host.mode() !== "read-only" && host.mode() !== "plan";
      const isKept = stores.project.exists === undefined || (mayWrite && stores.project.exists());
      if (isKept) await (await manager()).keepSummary(summary);
    },

    save: async (request) => (await manager()).save(request),
    // A store may keep the records that it lists.
    list: async (scope) => structuredClone(await (await manager()).list(scope)),
    search: async (query) => (await manager()).search(query),
    withTag: async (tag) => (await manager()).withTag(tag),
    delete: async (key, scope) => (await manager()).delete(key, scope),
    clear: async () => (await manager()).clear(),
    purge: async () => (await manager()).purge(),
    summaries: async (sessionId) => (await manager()).summaries(sessionId),
    status: async () => (await manager()).status(),
    crystallize: async (history) => (await manager()).crystallize(history),
    reviewQueue: async () => (await manager()).reviewQueue(),
    approve: async (id) => (await manager()).approve(id),
    reject: async (id) => (await manager()).reject(id),
  };
}
