import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { installedRipgrep } from "../../src/libs/assets.ts";
import { scratchFolder } from "../files.ts";
import { chosen, positiveInteger, script } from "../options.ts";
import { exists, root, run } from "../shell.ts";
import type { Plan } from "./inside.ts";
import { isolated } from "./isolation.ts";
import { TIME_PROGRAM } from "./measure.ts";
import { installPeers, pathWithNode, PEERS } from "./peers/install.ts";
import { WORKLOADS } from "./peers/workloads.ts";
import { emptyPrograms, ourPrograms } from "./programs.ts";
import { CASES, SIZES } from "./scale/scale.ts";
import { WAYS } from "./scale/ways.ts";

const namesOf = (items: readonly { name: string }[]) => items.map(({ name }) => name);

const HELP = `Usage: deno task bench [OPTIONS]           Agentao beside other agents
       deno task bench --scale [OPTIONS]   Agentao's features on growing inputs
       deno task bench --candidates [--files N] [--rounds N]
                                           The overhead of a try, and a simulation of what more tries buy

  --binary FILE, --bundle FILE   Measure this binary, or this bundle's cli.js, in place of a new build
  --runtime-from-npm             As for the build; give it too if --binary was built that way
  --rounds N                     Runs to take the median of (default: 3, and 1 at ten-times)
  --cache DIR                    For peers, fixtures and scratch files (default: ~/.cache/agentao-bench)
  --json                         Print every sample as JSON, and the table on stderr

  --workload NAMES               ${namesOf(WORKLOADS).join(", ")}
  --peer NAMES                   ${namesOf(PEERS).join(", ")}
  --peers-dir DIR                Where they are installed (default: AGENTAO_PEERS_DIR, else peers/ in the cache)
  --chart FILE                   Write the wall times as SVG

With --scale:
  --case NAMES                   ${namesOf(CASES).join(", ")}
  --size NAMES                   ${namesOf(SIZES).join(", ")} (default: the first two)
  --through NAMES                ${namesOf(WAYS).join(", ")}
  --keep-fixtures                Also keep the ten-times fixtures in the cache (17 GB), as the others are

NAMES are separated by commas. It needs Linux, unshare, ip and GNU time, and exits 1 if a run did not do its work.`;

await script("bench", async () => {
  const [text, list, flag] = [{ type: "string" }, { type: "string", multiple: true }, {
    type: "boolean",
    default: false,
  }] as const;
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      ...{ help: flag, scale: flag, json: flag, "runtime-from-npm": flag, "keep-fixtures": { type: "boolean" } },
      ...{ binary: text, bundle: text, rounds: text, cache: text, "peers-dir": text, chart: text },
      ...{ candidates: { type: "boolean" }, files: text },
      ...{ workload: list, peer: list, case: list, size: list, through: list },
    },
  });
  if (values.help) return console.log(HELP);
  if (values.candidates) {
    const other = Deno.args.find((arg) => arg.startsWith("--") && !/^--(candidates|files|rounds)(=|$)/.test(arg));
    if (other) throw new Error(`${other} does not go with --candidates`);
    const files = positiveInteger("--files", values.files ?? "1000");
    const rounds = positiveInteger("--rounds", values.rounds ?? "3");
    return console.log(await (await import("./candidates.ts")).benchCandidates({ files, rounds }));
  }
  if (values.files) throw new Error("--files needs --candidates");
  const foreign = values.scale
    ? ["workload", "peer", "peers-dir", "chart", "bundle"]
    : ["case", "size", "through", "keep-fixtures"];
  const misplaced = foreign.find((name) => name in values);
  if (misplaced) throw new Error(`--${misplaced} ${values.scale ? "does not go with" : "needs"} --scale`);
  if (Deno.build.os !== "linux" || !await exists(TIME_PROGRAM)) throw new Error(`It needs Linux and ${TIME_PROGRAM}`);

  const rounds = values.rounds === undefined ? undefined : positiveInteger("--rounds", values.rounds);
  const peers = chosen("--peer", values.peer, PEERS);
  const workloads = namesOf(chosen("--workload", values.workload, WORKLOADS));
  const cases = namesOf(chosen("--case", values.case, CASES));
  const sizes = namesOf(chosen("--size", values.size ?? ["small", "large"], SIZES));
  const ways = namesOf(chosen("--through", values.through, WAYS));
  const cache = resolve(
    values.cache ?? join(Deno.env.get("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "agentao-bench"),
  );
  const peersFolder = resolve(values["peers-dir"] ?? Deno.env.get("AGENTAO_PEERS_DIR") ?? join(cache, "peers"));

  // Not in the temp folder, where Codex accepts no home.
  await Deno.mkdir(cache, { recursive: true });
  await using scratch = await scratchFolder(cache);
  const builds = { folder: scratch.path, runtimeFromNpm: values["runtime-from-npm"] };
  const ours = await ourPrograms(builds, values);
  const plan: Plan = { scratch: join(scratch.path, "runs"), path: pathWithNode(peersFolder), json: values.json };
  if (values.scale) {
    // The library runs from source, and inside there is no network to fetch its packages.
    await run([Deno.execPath(), "install", "--quiet", "--entrypoint", "mod.ts"]);
    const tools = { binary: ours[0]!.argv[0]!, ripgrep: await installedRipgrep(), denoCache: await denoCache() };
    const keepsAll = values["keep-fixtures"] ?? false;
    plan.scale = { tools, fixtures: join(cache, "fixtures"), keepsAll, cases, sizes, ways, rounds };
  } else {
    const floors = await emptyPrograms(builds);
    plan.comparison = { ours, peers: await installPeers(peers, peersFolder), floors, workloads, rounds: rounds ?? 3 };
    plan.chart = values.chart && resolve(values.chart);
  }

  const inside = fileURLToPath(import.meta.resolve("./inside.ts"));
  const [program, ...args] = isolated([Deno.execPath(), "run", "-A", "--no-check", inside, JSON.stringify(plan)]);
  const child = new Deno.Command(program!, { args, cwd: root, stdin: "null" }).spawn();
  for (const signal of ["SIGINT", "SIGTERM"] as const) Deno.addSignalListener(signal, () => child.kill(signal));
  Deno.exitCode = (await child.status).code;
});

async function denoCache(): Promise<string> {
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).output();
  return JSON.parse(new TextDecoder().decode(stdout)).denoDir;
}
