import { invalidInput } from "../../core/errors.ts";
import type { PermissionMode } from "../../core/ports/permissions.ts";
import { firstWord, oneOf, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";
import type { Workbench } from "../workbench.ts";

const PROFILES = {
  "read-only": { mode: "read-only", network: false, summary: "Nothing is changed, and there is no network" },
  offline: { mode: "workspace-write", network: false, summary: "Writes in the workspace, and no network" },
  online: { mode: "workspace-write", network: true, summary: "The same with the network, or with the hosts you name" },
} satisfies Record<string, { mode: PermissionMode; network: boolean; summary: string }>;

const PROFILE_NAMES = Object.keys(PROFILES) as (keyof typeof PROFILES)[];

const status = { summary: "Show what confines commands on this machine", run: printStatus };

export const sandbox: SlashCommand = {
  name: "sandbox",
  ...status,
  actions: {
    status,
    on: {
      summary: "Give up full access",
      async run(bench) {
        if (bench.agent.permissionMode === "full-access") await bench.agent.setPermissionMode(bench.usualMode);
        await printStatus(bench);
      },
    },
    off: {
      summary: "Take full access for this session, after asking",
      async run(bench, _text, signal) {
        const question = "Without the sandbox the mode is full-access, where calls need no approval either. Go on?";
        if (!await confirm(bench.view, question, signal)) return;
        await bench.agent.setPermissionMode("full-access");
        await printStatus(bench);
      },
    },
    profiles: {
      summary: "List the profiles",
      run: ({ view }) => view.printTable(PROFILE_NAMES.map((name) => [name, PROFILES[name].summary])),
    },
    profile: {
      takes: "NAME [HOSTS]",
      summary: "Set the mode and the commands' network for this session",
      choices: () => PROFILE_NAMES,
      async run(bench, typed) {
        const [name, rest] = firstWord(typed);
        const { mode, network } = PROFILES[oneOf(name, PROFILE_NAMES)];
        const hosts = rest.split(/[\s,]+/).filter(Boolean);
        if (hosts.length > 0 && !network) throw invalidInput("Only the profile online takes hosts");
        await bench.agent.setSandboxNetwork(hosts.length > 0 ? hosts : network);
        await bench.agent.setPermissionMode(mode);
        bench.usualMode = mode;
        if (!network) bench.usualNetwork = false;
        await printStatus(bench);
      },
    },
  },
};

async function printStatus({ agent, view }: Workbench): Promise<void> {
  const { mode, kernel, network, gaps } = await agent.enforcement();
  const { network: hosts } = agent.sandboxSettings;
  view.printTable([
    ["Mode", mode],
    ["Kernel", kernel],
    ["Network", network === "hosts" && Array.isArray(hosts) ? `only ${hosts.join(", ")}` : network],
    ...gaps.map((gap) => ["Gap", gap]),
  ]);
}
