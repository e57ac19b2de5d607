import { PERMISSION_MODES } from "../../core/ports/permissions.ts";
import { oneOf, printList, type SlashCommand } from "../slash_command.ts";
import { describeRule } from "../wording.ts";

export const mode: SlashCommand = {
  name: "mode",
  takes: "[read-only|workspace-write|full-access]",
  summary: "Show or set the mode; full-access is never saved",
  choices: () => PERMISSION_MODES,
  async run(bench, typed) {
    const { agent, view, files, plan } = bench;
    if (!typed) return view.print(`The mode is ${agent.permissionMode}.`, "note");
    const wanted = oneOf(typed, PERMISSION_MODES);
    await (wanted === "plan" ? plan.enter() : agent.setPermissionMode(wanted));
    const mode = agent.permissionMode;
    if (mode !== wanted) return view.print(`The managed policy allows no more than ${mode}.`, "warning");
    if (mode === "plan") return view.print("The mode is plan.", "note");
    if (mode === "full-access") {
      return view.print("The mode is full-access, for this session: no sandbox, and no questions.", "warning");
    }
    bench.usualMode = mode;
    await files.updateTrusted("settings.json", (settings) => ({ ...settings, mode }));
    view.print(`The mode is ${mode}, and is saved in .agentao/settings.json.`, "note");
  },
};

export const permissions: SlashCommand = {
  name: "permissions",
  aliases: ["permission"],
  summary: "Show the rules, in the order in which they are tried",
  run(bench) {
    const { mode, rules, loadedSources } = bench.agent.activePermissions();
    const rows = rules.map((rule) => [rule.action ?? "ask", describeRule(rule)]);
    printList(bench, ["ACTION", "CALLS"], rows, "There are no rules.");
    bench.view.print(`Mode: ${mode}. Sources: ${loadedSources.join(", ")}.`, "note");
  },
};
