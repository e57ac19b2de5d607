import { resolve } from "node:path";
import { oneLine, terminalSafe } from "../../base/text.ts";
import { findPlaces } from "../../config/places.ts";
import { grantTrust, revokeTrust, trustStatus } from "../../config/trust.ts";
import type { Places } from "../../core/places.ts";
import { UsageError } from "../../views/arguments.ts";
import { CWD_FLAG, defineCommand, JSON_FLAG } from "../command.ts";

/** Up to this many files are listed one by one; more are counted by folder. */
const MAX_LISTED_FILES = 40;

type TrustReport = { status: string; text: string; files?: string[]; changed?: string[] };

export default defineCommand({
  summary: "Let this project's own MCP servers, plugins, hooks, ACP agents and saved mode take effect",
  details:
    "They run as you, outside the sandbox, so read them first. Trust lapses when any of the listed files changes.",
  flags: {
    check: { help: "Change nothing; exit 1 unless the project is trusted as it is now" },
    revoke: { help: "Take the trust back" },
    ...CWD_FLAG,
    ...JSON_FLAG,
  },
  async run({ flags, environment, processDirectory, stdout, stderr }) {
    if (flags.check && flags.revoke) throw new UsageError("--check and --revoke exclude each other");
    const directory = resolve(processDirectory, flags.cwd ?? ".");
    const places = findPlaces(directory, environment, (text) => stderr.line(terminalSafe(text)));
    const { text, ...outcome } = await (flags.check ? check : flags.revoke ? revoke : grant)(places);
    if (flags.json) stdout.json({ project: places.workingDirectory, ...outcome });
    else stdout.line(terminalSafe(text));
    return flags.check && outcome.status !== "trusted" ? 1 : 0;
  },
});

async function grant(places: Places): Promise<TrustReport> {
  const files = Object.keys(await grantTrust(places)).sort();
  const text = files.length === 0
    ? `Nothing in ${places.workingDirectory} needs trust. If that changes, run this again.`
    : `Trusted ${places.workingDirectory}, until one of these changes:\n${listFiles(files)}`;
  return { status: "trusted", files, text };
}

async function revoke(places: Places): Promise<TrustReport> {
  const was = await revokeTrust(places);
  return { status: "untrusted", text: `${places.workingDirectory} ${was ? "is no longer" : "was not"} trusted.` };
}

async function check(places: Places): Promise<TrustReport> {
  const trust = await trustStatus(places);
  const text = trust.status === "changed"
    ? `${places.workingDirectory} is no longer trusted, because these changed:\n${listFiles(trust.changed)}`
    : `${places.workingDirectory} is ${trust.status === "trusted" ? "" : "not "}trusted.`;
  return { ...trust, text };
}

function listFiles(files: readonly string[]): string {
  const depth = files.length > MAX_LISTED_FILES ? 4 : Infinity;
  const groups = Map.groupBy(files, (file) => file.split("/").slice(0, depth).join("/"));
  return Array.from(groups, ([name, { length }]) => `  ${oneLine(name, 200)}${length > 1 ? `/ (${length} files)` : ""}`)
    .join("\n");
}
