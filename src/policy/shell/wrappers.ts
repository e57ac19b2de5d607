import { dynamicWord, hasOption, isSystemProgram, programName, splitOptions, type Word } from "./words.ts";

/** A program that starts another one, such as `nohup`. Lists of options are separated by spaces. */
type Wrapper = {
  /** The options that take a value. */
  valueOptions?: string;
  /** How many operands come before the command. */
  operands?: number;
  /** With these options it starts no command. */
  queryOptions?: string;
  /** With these options, or always, it does more than start the command, so an allow rule has to name it. */
  needsOwnRule?: string | true;
};

const WRAPPERS = new Map<string, Wrapper>(Object.entries({
  builtin: {},
  busybox: {},
  chroot: { valueOptions: "--userspec --groups", operands: 1, needsOwnRule: true },
  chrt: {
    valueOptions: "-T -P -D --sched-runtime --sched-period --sched-deadline",
    operands: 1,
    queryOptions: "-p --pid",
  },
  command: { queryOptions: "-v -V" },
  doas: { valueOptions: "-u -C", needsOwnRule: true },
  env: { valueOptions: "-u -C -S -a --unset --chdir --split-string --argv0", needsOwnRule: "-C -a --chdir --argv0" },
  exec: { valueOptions: "-a", needsOwnRule: "-a" },
  flock: { valueOptions: "-w -E --timeout --conflict-exit-code", operands: 1, needsOwnRule: true },
  ionice: { valueOptions: "-c -n --class --classdata", queryOptions: "-p -P -u --pid --pgid --uid" },
  nice: { valueOptions: "-n --adjustment" },
  nohup: {},
  setsid: {},
  stdbuf: { valueOptions: "-i -o -e --input --output --error" },
  sudo: {
    valueOptions: "-u -g -h -p -r -t -C -D -R -T -U --user --group --host --prompt --role --type --chdir --close-from",
    needsOwnRule: true,
  },
  taskset: { operands: 1, queryOptions: "-p --pid" },
  time: { valueOptions: "-f -o --format --output", needsOwnRule: "-o --output" },
  timeout: { valueOptions: "-k -s --kill-after --signal", operands: 1 },
  xargs: {
    valueOptions:
      "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var",
    needsOwnRule: "-a -I -i --arg-file --replace --process-slot-var",
  },
}));

/** Variables that choose which code a program runs. */
const CODE_CHOOSING_VARIABLE =
  /^(\w*PATH|\w*HOME|\w*_?(OPTIONS|OPTS?|FLAGS|WRAPPER|COMMAND|CONFIG|PAGER|EDITOR|ASKPASS|STARTUP|SHELL|LIB)|(LD|DYLD|BASH|GIT|XDG|NPM_CONFIG|LESS)\w*|ENV|IFS|PS4|CC|CXX|MAKE\w*|VISUAL|GLOBIGNORE|POSIXLY_CORRECT)\+?=/i;

const SHELLS = /^(sh|bash|dash|zsh|ksh|ash|mksh|fish|csh|tcsh)$/;

/** A command with its variable prefixes and wrappers taken off one by one. */
export type Unwrapped = {
  /** The command as written, and then what is left after each step. */
  layers: Word[][];
  /** The index of the innermost layer that an allow rule may match. What was taken off before it changes nothing. */
  trusted: number;
};

const MAX_LAYERS = 24;

/** Takes off `prefixCount` assignments, then each wrapper. Gives undefined if there are too many layers. */
export function unwrap(written: Word[], prefixCount: number): Unwrapped | undefined {
  const layers = [written];
  let trusted = 0;
  let step = prefixCount > 0
    ? { rest: written.slice(prefixCount), neutral: !written.slice(0, prefixCount).some(choosesCode) }
    : removeWrapper(written);
  for (; step; step = removeWrapper(step.rest)) {
    if (step.neutral && trusted === layers.length - 1) trusted++;
    if (layers.push(step.rest) > MAX_LAYERS) return undefined;
  }
  return { layers, trusted };
}

/** Whether setting this variable can make a program, even one of the inspection list, run other code. */
export function isCodeChoosingVariable(name: string): boolean {
  return CODE_CHOOSING_VARIABLE.test(`${name}=`);
}

export function choosesCode(assignment: Word): boolean {
  return CODE_CHOOSING_VARIABLE.test(assignment.value) || !/^\w+\+?=/.test(assignment.value);
}

function removeWrapper([name, ...args]: Word[]): { rest: Word[]; neutral: boolean } | undefined {
  const program = programName(name);
  const wrapper = WRAPPERS.get(program);
  if (!wrapper) return undefined;
  const { options, operands } = splitOptions(args, wrapper.valueOptions, true);
  if (hasOption(options, wrapper.queryOptions ?? "") || envSplitString(program, args)) return undefined;
  const setsVariables = program === "env" || program === "sudo";
  const start = setsVariables ? operands.findIndex(({ value }) => !/=|^-$/.test(value)) : wrapper.operands ?? 0;
  if (start < 0 || start >= operands.length) return undefined;
  const rest = operands.slice(start);
  const neutral = isSystemProgram(name) && wrapper.needsOwnRule !== true &&
    !hasOption(options, wrapper.needsOwnRule ?? "") &&
    args.slice(0, -rest.length).every(({ kind }) => kind === "literal") &&
    !(setsVariables && operands.slice(0, start).some(choosesCode));
  return { rest: program === "xargs" ? [...rest, dynamicWord("{}")] : rest, neutral };
}

/** The command line that `env -S` is given. */
function envSplitString(program: string, args: Word[]): Word[] | undefined {
  if (program !== "env") return undefined;
  const { options, operands } = splitOptions(args, WRAPPERS.get("env")?.valueOptions, true);
  const line = options.find((option) => hasOption([option], "-S --split-string"))?.value;
  return line && [{ ...line, value: `env ${line.value}` }, ...operands];
}

/** Shell code that a command runs. */
type Script = {
  /** The code is these words, joined by spaces. An empty list means that it comes from standard input. */
  words: Word[];
  /** The command does nothing but run that code. */
  neutral: boolean;
};

export function findScript([name, ...args]: Word[]): Script | undefined {
  const program = programName(name);
  const operands = args[0]?.value === "--" ? args.slice(1) : args;
  if (program === "eval") return { words: operands, neutral: isSystemProgram(name) };
  if (program === "trap") return { words: operands.slice(0, 1), neutral: false };
  if (program === "watch") return { words: splitOptions(args, "-n --interval", true).operands, neutral: false };
  if (program === "-c") return { words: args.slice(0, 1), neutral: false }; // What is left of `flock FILE -c CODE`.
  if (program === "su" || program === "runuser") {
    const code = splitOptions(args, "-c --command").options.find((option) => hasOption([option], "-c --command"))
      ?.value;
    return { words: code ? [code] : [], neutral: false };
  }
  if (program === "source" || program === ".") return isInput(operands[0]) ? { words: [], neutral: false } : undefined;
  if (SHELLS.test(program)) {
    const dashed = args.map((word) =>
      /^\+[A-Za-z]+$/.test(word.value) ? { ...word, value: word.value.replace("+", "-") } : word
    );
    const { options, operands } = splitOptions(dashed, "-o -O --rcfile --init-file", true);
    if (!hasOption(options, "-c")) {
      return hasOption(options, "-s") || isInput(operands[0]) ? { words: [], neutral: false } : undefined;
    }
    const neutral = isSystemProgram(name) && /^(ba)?sh$/.test(program) &&
      options.every(({ name }) => /^-[celux]$/.test(name));
    return { words: operands.slice(0, 1), neutral };
  }
  const line = envSplitString(program, args);
  return line && { words: line, neutral: false };
}

function isInput(file: Word | undefined): boolean {
  return !file || /^(-$|\/dev\/(stdin|fd\/)|\/proc\/self\/fd\/|<\()/.test(file.value);
}

/** The commands that `find` runs on what it finds. */
export function commandsOfFind(args: readonly Word[]): Word[][] {
  const commands: Word[][] = [];
  let current: Word[] | undefined;
  for (const word of args) {
    if (!current && /^-(exec|ok)(dir)?$/.test(word.value)) commands.push(current = []);
    else if (word.value === ";" || (word.value === "+" && current?.at(-1)?.value === "{}")) current = undefined;
    else current?.push(word.value.includes("{}") ? { ...word, kind: "dynamic" } : word);
  }
  return commands;
}

/** The folders in which `find` starts. */
export function rootsOfFind(args: readonly Word[]): Word[] {
  const paths = args.slice(Math.max(0, args.findIndex(({ value }) => !/^-([HLP-]|O\d)$/.test(value))));
  const end = paths.findIndex(({ value }) => /^[-(!]/.test(value));
  return end < 0 ? paths : paths.slice(0, end);
}
