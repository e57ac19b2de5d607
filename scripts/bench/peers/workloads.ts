import { emptyFolder, writeFiles } from "../../files.ts";
import {
  CHECKOUT,
  type Fixture,
  LOG,
  LOG_FILE,
  NODE_PROJECT,
  resetCheckout,
  sourcePath,
  sourceText,
} from "../fixtures.ts";
import { type Call, calling, echoing, type Script, streaming, times } from "../script.ts";
import type { Manner } from "./manners.ts";

export type Workload = {
  name: string;
  title: string;
  /** The share of the fastest peer's wall time that we aim for. */
  goal?: number;
  /** The workspace. By default it is empty. */
  fixture?: readonly [Fixture, count: number];
  /** Readies the workspace for a run. Not timed. */
  reset?(cwd: string): Promise<void>;
  script(manner: Manner): Script;
  /** For a script that writes: a command that passes only after it, and how many files then differ from the commit. */
  outcome?: { check: string; changedFiles: number };
  /** Whether the check and a patch are part of the timed work. */
  isProved?: boolean;
};

/** Runs a command, and then prints a mark that shows its success. */
function running(manner: Manner, command: string, index: number): Call {
  const mark = echoing(index);
  return { ...manner.command(`${command} && ${mark.command}`), expect: mark.expect };
}

const NOTES = 100;
const LINES = 128;

const lineOf = (file: number, line: number) => `line ${line} of file ${file} `;

/** Files of 8 kB each. */
const NOTE_FILES: readonly [string, string][] = times(NOTES, (file) => [
  `note-${file}.txt`,
  times(LINES, (line) => `${lineOf(file, line + 1).padEnd(63, ".")}\n`).join(""),
]);

async function rewrite(cwd: string, files: readonly [string, string][]): Promise<void> {
  await emptyFolder(cwd);
  await writeFiles(cwd, files);
}

const reset = (cwd: string) => rewrite(cwd, NOTE_FILES);

export const ONE_REQUEST: Workload = {
  name: "one-request",
  title: "One request",
  goal: 0.45,
  reset,
  script: () => calling([]),
};

/** These run among the notes, outside git. */
export const BASIC_WORKLOADS: readonly Workload[] = [
  ONE_REQUEST,
  {
    name: "commands",
    title: "20 commands",
    goal: 0.3,
    reset,
    script: (manner) =>
      calling(times(20, echoing).map(({ command, expect }) => ({ ...manner.command(command), expect }))),
  },
  {
    name: "reads",
    title: `${NOTES} reads`,
    goal: 0.3,
    reset,
    script: (manner) =>
      calling(NOTE_FILES.map(([path], file) => ({ ...manner.read(path), expect: lineOf(file, LINES) }))),
  },
  { name: "stream", title: "20,000 chunks", goal: 0.3, reset, script: () => streaming(20_000) },
];

const MIX: Workload = {
  name: "mix",
  title: "30 mixed steps",
  goal: 0.45,
  fixture: [CHECKOUT, 1000],
  reset: resetCheckout,
  script: (manner) =>
    calling(
      times(10, (index) => {
        const file = 101 * index;
        return [
          { ...manner.search(`marker_${index}_`), expect: `file-${file}.` },
          { ...manner.read(sourcePath(file)), expect: `compute(${31 * file})` },
          running(manner, `wc -l ${sourcePath(file)}`, index),
        ];
      }).flat(),
    ),
};

const LOUD: Workload = {
  name: "loud",
  title: "3 outputs of 20 MB",
  goal: 0.5,
  fixture: [LOG, 20],
  script: (manner) => calling(times(3, (index) => running(manner, `cat ${LOG_FILE}`, index))),
};

function writes(name: string, title: string, fixture: Workload["fixture"]): Workload {
  const paths = times(10, (index) => sourcePath(101 * index));
  return {
    name,
    title: `10 writes, ${title}`,
    goal: 0.5,
    fixture,
    reset: resetCheckout,
    script: (manner) => calling(paths.map((path, index) => running(manner, `echo edited >> ${path}`, index))),
    outcome: { check: `test $(cat ${paths.join(" ")} | grep -c edited) = 10`, changedFiles: 10 },
  };
}

const MANY_FILES: Workload = {
  name: "many-files",
  title: "Changing 4,000 files",
  goal: 0.5,
  fixture: [CHECKOUT, 5000],
  reset: resetCheckout,
  script: (manner) =>
    calling([
      "mkdir generated && seq 1000 | split -l 1 -a 3 - generated/line-",
      "git ls-files package-0 | xargs sed -i s/compute/edited/",
      "git ls-files package-1 | xargs touch",
      "git ls-files package-2 | xargs rm",
    ].map((command, index) => running(manner, command, index))),
  outcome: {
    check: `test $(ls generated | wc -l) = 1000 && grep -q edited ${sourcePath(999)} && test ! -e ${sourcePath(2999)}`,
    changedFiles: 3000,
  },
};

export const WORKLOADS: readonly Workload[] = [
  ...BASIC_WORKLOADS,
  MIX,
  LOUD,
  ...[
    writes("writes", "50,000 files", [CHECKOUT, 50_000]),
    writes("node-modules", "100,000 ignored files", [NODE_PROJECT, 100_000]),
    MANY_FILES,
  ].flatMap((plain) => [
    plain,
    { ...plain, name: `${plain.name}-proved`, title: `${plain.title}, proved`, isProved: true },
  ]),
];

/** 156 lines of code. */
const moduleText = (module: number) => times(12, (part) => sourceText(12 * module + part)).join("");

const SHORT_TESTS = "seq -f 'test compute::value_%g ... ok' 40";

/** Not a list of passing tests, which Agentao would leave out whatever its length. */
const LONG_BUILD = "seq -f 'Compiling src/module-%g.ts' 4000";

/** The steps whose tokens are counted. Ten times over: a search, a read, and tests that print 40 lines. */
function job(name: string, title: string, fifthCommand: string): Workload {
  return {
    name,
    title,
    reset: (cwd) => rewrite(cwd, times(100, (module) => [`src/module-${module}.ts`, moduleText(module)])),
    script: (manner) =>
      calling(
        times(10, (index) => [
          { ...manner.search(`marker_${12 * index % 100}_`), expect: `module-${index}.ts` },
          { ...manner.read(`src/module-${index}.ts`), expect: `compute(${31 * 12 * index})` },
          running(manner, index === 4 ? fifthCommand : SHORT_TESTS, index),
        ]).flat(),
      ),
  };
}

/** Agents cut a long output at different lengths, which outweighs their other differences. So there is a job without. */
export const JOBS: readonly Workload[] = [
  job("quiet", "Short outputs", SHORT_TESTS),
  job("loud", "One long output", LONG_BUILD),
];
