import { invalidInput } from "../../core/errors.ts";
import { PERMISSION_MODES, type PermissionMode } from "../../core/ports/permissions.ts";
import { describeRule } from "../../views/labels.ts";
import type { TerminalApp } from "../app.ts";
import { firstWord, parseChoice, printList, type SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";

export const mode: SlashCommand = {
  name: "mode",
  takes: "[read-only|workspace-write|full-access]",
  summary: "Show or set the mode; full-access is never saved",
  choices: () => PERMISSION_MODES,
  async run(app, typed) {
    const { agent, view, files, plan } = app;
    if (!typed) return view.print(`The mode is ${agent.permissionMode}.`, "note");
    const wanted = parseChoice(typed, PERMISSION_MODES);
    await (wanted === "plan" ? plan.enter() : agent.setPermissionMode(wanted));
    const mode = agent.permissionMode;
    if (mode !== wanted) return view.print(`The managed policy allows no more than ${mode}.`, "warning");
    if (mode === "plan") return view.print("The mode is plan.", "note");
    if (mode === "full-access") {
      return view.print("The mode is full-access, for this session: no sandbox, and no questions.", "warning");
    }
    app.usualMode = mode;
    await files.updateTrusted("settings.json", (settings) => ({ ...settings, mode }));
    view.print(`The mode is ${mode}, and is saved in .agentao/settings.json.`, "note");
  },
};

export const permissions: SlashCommand = {
  name: "permissions",
  aliases: ["permission"],
  summary: "Show the rules, in the order in which they are tried",
  run(app) {
    const { mode, rules, loadedSources } = app.agent.activePermissions();
    const rows = rules.map((rule) => [rule.action ?? "ask", describeRule(rule)]);
    printList(app, ["ACTION", "CALLS"], rows, "There are no rules.");
    app.view.print(`Mode: ${mode}. Sources: ${loadedSources.join(", ")}.`, "note");
  },
};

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
      async run(app) {
        if (app.agent.permissionMode === "full-access") await app.agent.setPermissionMode(app.usualMode);
        await printStatus(app);
      },
    },
    off: {
      summary: "Take full access for this session, after asking",
      async run(app, _text, signal) {
        const question = "Without the sandbox the mode is full-access, where calls need no approval either. Go on?";
        if (!await confirm(app.view, question, signal)) return;
        await app.agent.setPermissionMode("full-access");
        await printStatus(app);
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
      async run(app, typed) {
        const [name, rest] = firstWord(typed);
        const { mode, network } = PROFILES[parseChoice(name, PROFILE_NAMES)];
        const hosts = rest.split(/[\s,]+/).filter(Boolean);
        if (hosts.length > 0 && !network) throw invalidInput("Only the profile online takes hosts");
        await app.agent.setSandboxNetwork(hosts.length > 0 ? hosts : network);
        await app.agent.setPermissionMode(mode);
        app.usualMode = mode;
        if (!network) app.usualNetwork = false;
        await printStatus(app);
      },
    },
  },
};

async function printStatus({ agent, view }: TerminalApp): Promise<void> {
  const { mode, kernel, network, gaps } = await agent.enforcement();
  const { network: hosts } = agent.sandboxSettings;
  view.printTable([
    ["Mode", mode],
    ["Kernel", kernel],
    ["Network", network === "hosts" && Array.isArray(hosts) ? `only ${hosts.join(", ")}` : network],
    ...gaps.map((gap) => ["Gap", gap]),
  ]);
}
