import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { installedRipgrep } from "../../src/libs/assets.ts";
import { scratchFolder } from "../files.ts";
import { chosen, positiveInteger, script } from "../options.ts";
import { exists, root, run, runQuietly } from "../shell.ts";
import type { Plan } from "./inside.ts";
import { isolated } from "./isolation.ts";
import { TIME_PROGRAM } from "./measure.ts";
import { AGENTS } from "./peers/agents.ts";
import { EMPTY_PROGRAM } from "./peers/compare.ts";
import { installPeer, pathWithNode, PEERS } from "./peers/install.ts";
import { WORKLOADS } from "./peers/workloads.ts";
import { emptyPrograms, ourPrograms } from "./programs.ts";
import { CASES, SIZES } from "./scale/scale.ts";
import { WAYS } from "./scale/ways.ts";

const namesOf = (items: readonly { name: string }[]) => items.map(({ name }) => name);

const WORKLOAD_CHOICES = [EMPTY_PROGRAM, ...WORKLOADS];

/** The flags that only some modes take. */
const MODE_FLAGS = {
  "the comparison": ["agent", "peers-dir", "bundle", "workload", "rounds", "seconds"],
  "--tokens": ["tokens", "agent", "peers-dir", "bundle"],
  "--scale": ["case", "size", "through", "keep-fixtures", "rounds", "seconds"],
};

const HELP = `Usage: deno task bench [OPTIONS]           Agentao beside other agents
       deno task bench --tokens [OPTIONS]  The input tokens that each is billed for the same 30 steps
       deno task bench --scale [OPTIONS]   Agentao's features on growing inputs
       deno task bench --candidates        A simulation of what more tries buy

  --binary FILE, --bundle FILE   Measure this binary, or this bundle's cli.js, in place of a new build
  --runtime-from-npm             As for the build, and for the empty program
  --rounds N, --seconds N        Each figure is the median of N runs (default: 9, and 3 with --scale), or of as many as
                                 start within N seconds (default: 3, and 1 with --scale)
  --cache DIR                    For peers, fixtures and scratch files (default: ~/.cache/agentao-bench)
  --json                         Print every sample as JSON, and the tables on stderr
  --page FILE                    Replace the tables of this Markdown page, and write the chart beside it

  --workload NAMES               ${namesOf(WORKLOAD_CHOICES).join(", ")}
  --agent NAMES                  ${namesOf(AGENTS).join(", ")}
  --peers-dir DIR                Where peers are installed (default: AGENTAO_PEERS_DIR, else peers/ in the cache)

With --scale:
  --case NAMES                   ${namesOf(CASES).join(", ")}
  --size NAMES                   ${namesOf(SIZES).join(", ")} (default: those of the manual)
  --through NAMES                ${namesOf(WAYS).join(", ")}
  --keep-fixtures                Also keep the fixtures of other sizes in the cache (17 GB)

NAMES are separated by commas. It needs Linux, unshare, ip and GNU time, and exits 1 if a run did not do its work.`;

await script("bench", async () => {
  const [text, list, flag] = [{ type: "string" }, { type: "string", multiple: true }, { type: "boolean" }] as const;
  const { values } = parseArgs({
    args: Deno.args,
    options: {
      ...{
        help: flag,
        tokens: flag,
        scale: flag,
        candidates: flag,
        json: flag,
        "runtime-from-npm": flag,
        "keep-fixtures": flag,
      },
      ...{ binary: text, bundle: text, rounds: text, seconds: text, cache: text, "peers-dir": text, page: text },
      ...{ workload: list, agent: list, case: list, size: list, through: list },
    },
  });
  if (values.help) return console.log(HELP);
  if (values.candidates) {
    if (Deno.args.length > 1) throw new Error("--candidates takes no options");
    return console.log(await (await import("./candidates.ts")).simulateCandidates());
  }
  const mode = values.scale ? "--scale" : values.tokens ? "--tokens" : "the comparison";
  const misplaced = Object.values(MODE_FLAGS).flat().find((name) => name in values && !MODE_FLAGS[mode].includes(name));
  if (misplaced) throw new Error(`--${misplaced} does not go with ${mode}`);
  if (Deno.build.os !== "linux" || !await exists(TIME_PROGRAM)) throw new Error(`It needs Linux and ${TIME_PROGRAM}`);

  const rounds = positiveInteger("--rounds", values.rounds ?? (values.scale ? "3" : "9"));
  const seconds = positiveInteger("--seconds", values.seconds ?? (values.scale ? "1" : "3"));
  const agents = chosen("--agent", values.agent ?? (values.tokens ? ["binary", "codex", "pi"] : undefined), AGENTS);
  const workloads = namesOf(chosen("--workload", values.workload, WORKLOAD_CHOICES));
  const cases = namesOf(chosen("--case", values.case, CASES));
  const sizes = values.size && namesOf(chosen("--size", values.size, SIZES));
  const ways = namesOf(chosen("--through", values.through, WAYS));
  const cache = resolve(
    values.cache ?? join(Deno.env.get("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "agentao-bench"),
  );
  const peersFolder = resolve(values["peers-dir"] ?? Deno.env.get("AGENTAO_PEERS_DIR") ?? join(cache, "peers"));

  // Not in the temp folder, where Codex accepts no home.
  await Deno.mkdir(cache, { recursive: true });
  await using scratch = await scratchFolder(cache);
  const builds = { folder: scratch.path, runtimeFromNpm: values["runtime-from-npm"] ?? false };
  const wanted = values.scale ? ["binary"] : agents.map(({ program }) => program);
  const programs = await ourPrograms(builds, wanted, values);
  const ripgrep = await installedRipgrep();
  // A peer that searches through its shell finds the ripgrep that we use.
  const path = `${dirname(ripgrep)}:${pathWithNode(peersFolder)}`;
  const plan: Plan = {
    settings: { scratch: join(scratch.path, "runs"), fixtures: join(cache, "fixtures"), path, rounds, seconds },
    json: values.json,
    page: values.page && await Deno.realPath(values.page),
  };
  if (values.scale) {
    await fetchPackagesOf("mod.ts");
    const tools = { binary: programs[0]!.argv[0]!, ripgrep, denoCache: await denoCache() };
    plan.scale = { tools, keepsAll: values["keep-fixtures"] ?? false, cases, sizes, ways };
  } else {
    for (const peer of PEERS.filter(({ name }) => wanted.includes(name))) {
      programs.push(await installPeer(peer, peersFolder));
    }
    const lineup = { agents: namesOf(agents), programs };
    if (values.tokens) {
      await fetchPackagesOf("scripts/bench/tokens/tokens.ts");
      plan.tokens = lineup;
    } else {
      const floors = workloads.includes(EMPTY_PROGRAM.name) ? await emptyPrograms(builds) : [];
      plan.comparison = { ...lineup, floors, workloads };
    }
  }

  const inside = fileURLToPath(import.meta.resolve("./inside.ts"));
  const [program, ...args] = isolated([Deno.execPath(), "run", "-A", "--no-check", inside, JSON.stringify(plan)]);
  const child = new Deno.Command(program!, { args, cwd: root, stdin: "null" }).spawn();
  for (const signal of ["SIGINT", "SIGTERM"] as const) Deno.addSignalListener(signal, () => child.kill(signal));
  Deno.exitCode = (await child.status).code;
});

async function denoCache(): Promise<string> {
  return JSON.parse(await runQuietly("deno info", [Deno.execPath(), "info", "--json"])).denoDir;
}

/** What runs from source inside the namespace has no network to fetch its packages. */
function fetchPackagesOf(entryPoint: string): Promise<void> {
  return run([Deno.execPath(), "install", "--quiet", "--entrypoint", entryPoint]);
}
