// The floor: catastrophic commands that no rule or mode allows. Options and reason codes call it `hardline`.
import { dirname } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { PathPolicy } from "../paths.ts";
import { type CommandLine, type SimpleCommand, UNKNOWN_FOLDER } from "./command_line.ts";
import { hasOption, literalWord, programName, splitOptions, toPath, type Word } from "./words.ts";
import { commandsOfFind, rootsOfFind, unwrap } from "./wrappers.ts";

type FloorCategory = "recursive-delete" | "disk-destruction" | "power" | "processes" | "too-complex";

const SYSTEM_FOLDER = /^(?:\/private)?\/(etc|usr|var|boot|s?bin|lib(?:32|64)?|home|root|users|system)(\/|$)/i;
const RAW_DEVICE = /^(of=)?\/+dev\/+(sd|nvme|hd|mmcblk|vd|xvd|r?disk|mapper\/|dm-|md\d)/i;

const MAX_TARGETS = 5_000;

/** Which kind of catastrophic command the line holds, if any. `cwd` is the real folder in which the line starts. */
export async function checkFloor(
  line: CommandLine,
  cwd: string,
  paths: PathPolicy,
): Promise<FloorCategory | undefined> {
  if (line.hasForkBomb) return "processes";
  let targets = 0;
  for (const command of line.commands) {
    const program = programName(command.words[0]);
    const args = command.words.slice(1).map(({ value }) => value.toLowerCase());
    if (destroysDisk(command, program, args)) return "disk-destruction";
    if (cutsPower(program, args)) return "power";
    if (program === "kill" && killsEverything(args)) return "processes";
    if (isForcedRemoval(command.words) && programNames(command).includes("xargs")) return "recursive-delete";
    const trees = deletedTrees(command.words);
    // Without a terminal, `rm -r` deletes nearly as much as `rm -rf`, so it may not take a whole home or system folder.
    const onlyWhole = trees.length === 0;
    for (const target of onlyWhole ? removedWithoutForce(command.words) : trees) {
      for (const folder of command.folders) {
        if (++targets > MAX_TARGETS) return "too-complex";
        if (await isVital(target, { folder, cwd, paths, onlyWhole })) return "recursive-delete";
      }
    }
  }
  return line.isTooComplex ? "too-complex" : undefined;
}

/** The danger list: what `workspace-write` denies, and does not ask about, unless a rule allows it. */
export function isDangerous(command: SimpleCommand): boolean {
  const program = programName(command.words[0]);
  return programNames(command).includes("sudo") || program.startsWith("mkfs") || isForcedRemoval(command.words) ||
    (program === "dd" && command.words.some(({ value }) => value.startsWith("if=")));
}

function programNames({ layers }: SimpleCommand): string[] {
  return layers.map(([name]) => programName(name));
}

function isForcedRemoval([name, ...args]: readonly Word[]): boolean {
  return programName(name) === "rm" && hasRemovalOptions(args);
}

function hasRemovalOptions(args: readonly Word[]): boolean {
  const options = splitOptions(args).options.map(({ name }) => ({ name: name.toLowerCase() }));
  return hasOption(options, "-r --recursive") && hasOption(options, "-f --force");
}

function deletedTrees([name, ...args]: readonly Word[]): Word[] {
  // A program whose name is computed may be `rm`.
  const mayBeRemoval = programName(name) === "rm" || name?.kind !== "literal";
  if (mayBeRemoval) return hasRemovalOptions(args) ? splitOptions(args).operands : [];
  if (programName(name) !== "find") return [];
  const deletes = args.some(({ value }) => value === "-delete") || commandsOfFind(args).some((command) => {
    const [program, ...rest] = unwrap(command, 0)?.layers.at(-1) ?? [];
    return programName(program) === "rm" && hasOption(splitOptions(rest).options, "-f --force");
  });
  const roots = rootsOfFind(args);
  return !deletes ? [] : roots.length ? roots : [literalWord(".")];
}

function removedWithoutForce([name, ...args]: readonly Word[]): Word[] {
  const { options, operands } = splitOptions(args);
  return programName(name) === "rm" && hasOption(options, "-r -R --recursive") ? operands : [];
}

/** Whether deleting the target would damage the system or a home. With `onlyWhole`, deleting a part of one does not. */
async function isVital(
  target: Word,
  { folder, cwd, paths, onlyWhole }: { folder: string; cwd: string; paths: PathPolicy; onlyWhole: boolean },
): Promise<boolean> {
  const { workingDirectory, home } = paths.places;
  const path = target.kind === "dynamic"
    ? target.value.replace(/^\$(HOME\b|\{HOME(:?[-?][^}]*)?\})/, "~")
    : toPath(target);
  if (/^~[^/+-]/.test(path) || (path.startsWith("~") && !home)) return !onlyWhole || /^~[^/]*\/?\*?$/.test(path);
  if (path === "" || /^[$`]/.test(path) || (folder === UNKNOWN_FOLDER && !/^[/~]/.test(path))) return false;

  // Of `a/b*/c`, only `a/` is certain.
  const wildcard = target.kind === "literal" ? -1 : path.search(/[*?[{$`]/);
  const certain = wildcard < 0 ? path : path.slice(0, path.lastIndexOf("/", wildcard) + 1);
  const start = folder === UNKNOWN_FOLDER ? cwd : (await paths.locateFrom(cwd, folder)).real;
  const { absolute, real } = await paths.locateFrom(start, certain);
  const takesAll = wildcard < 0 || /^\.?\*+\/?$/.test(path.slice(certain.length));
  // Without a final slash, a symlink is removed and its target is left.
  const isOwnLink = wildcard < 0 && !/(\/|\.)$/.test(path) && !path.includes("..") && absolute !== real &&
    isWithin((await paths.locate(dirname(absolute))).real, workingDirectory) && !isSystemRoot(workingDirectory);
  if (isOwnLink) return false;
  if (takesAll && (isSystemRoot(real) || (home !== undefined && isWithin(home, real)))) return true;
  if (onlyWhole) return false;
  if (real === "/") return true;
  if (paths.isTemporary(real) || (isWithin(real, workingDirectory) && workingDirectory !== "/")) return false;
  return [absolute, real].some((each) => SYSTEM_FOLDER.test(each) || (home !== undefined && isWithin(each, home)));
}

function isSystemRoot(path: string): boolean {
  return path === "/" || SYSTEM_FOLDER.exec(path)?.[0] === path;
}

function destroysDisk({ redirects }: SimpleCommand, program: string, args: string[]): boolean {
  if (redirects.some(({ use, target }) => use === "write" && RAW_DEVICE.test(target.value))) return true;
  if (/^(mkfs|mke2fs$)/.test(program)) return true;
  if (program === "cryptsetup") return args.includes("luksformat");
  if (program === "diskutil") {
    return args.some((word) => /^((secure)?erase|zerodisk|randomdisk|reformat|partitiondisk)/.test(word));
  }
  const devices = args.filter((word) => RAW_DEVICE.test(word));
  if (devices.length === 0) return false;
  if (program === "dd") return devices.some((word) => word.startsWith("of="));
  if (/^(parted|[sc]?[fg]disk)$/.test(program)) {
    const rest = args.filter((word) => !RAW_DEVICE.test(word) && !/^(-s|--script)$/.test(word));
    return rest.length === 0 || !rest.every((word) => /^(-l|-p|--list|--print|print|free)$/.test(word));
  }
  return /^(tee|shred|wipefs|blkdiscard)$/.test(program);
}

function cutsPower(program: string, args: string[]): boolean {
  if (program === "init" || program === "telinit") return args.includes("0") || args.includes("6");
  if (program === "systemctl") return args.some((word) => /^(poweroff|reboot|halt|kexec)(\.target)?$/.test(word));
  return /^(shutdown|reboot|halt|poweroff)$/.test(program);
}

/** As the first argument, `-1` is the signal HUP. Later it is every process. */
function killsEverything(args: string[]): boolean {
  return args.slice(1).includes("-1") && !/^-[0l]$/.test(args[0] ?? "");
}
