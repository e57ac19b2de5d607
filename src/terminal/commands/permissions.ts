import { PERMISSION_MODES } from "../../core/ports/permissions.ts";
import { describeRule } from "../../views/labels.ts";
import { parseChoice, printList, type SlashCommand } from "../slash_command.ts";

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
