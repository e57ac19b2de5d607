import type { Environment } from "../../base/json.ts";

/** What a path is. */
export type FileKind = "file" | "directory" | "symlink" | "other";

/** A file's metadata, with symlinks followed. */
export type FileInfo = { kind: FileKind; size: number; modifiedMs: number };

/** One name in a folder. A symlink is reported as one. */
export type DirectoryEntry = FileInfo & { name: string };

/** Receives a process's output as it comes. */
export type OutputListener = (chunk: string, stream: "stdout" | "stderr") => void;

/** The start and the end of a stream. Nothing is missing, and `tail` is empty, unless `droppedBytes` is above 0. */
export type CapturedOutput = { head: string; tail: string; droppedBytes: number };

/** How a process ended. */
export type ProcessResult = {
  /** Null if a signal ended it. */
  exitCode: number | null;
  signal: string | null;
  /** Which limit ended it, if one did. */
  timedOut?: "idle" | "total";
  stdout: CapturedOutput;
  stderr: CapturedOutput;
  /** What the executor has to add, such as the sandbox setting that likely caused a failure. */
  notes?: readonly string[];
};

/** A part of a file. */
export type ByteRange = { offset: number; length: number };

/** Puts `bytes` in the place of a range. */
export type Splice = ByteRange & { bytes: Uint8Array };

/** The files that tools work on. Paths are absolute. Errors are `Deno.errors` where one fits. */
export type FileSystem = {
  /** Follows every symlink, also a dangling one, and keeps the part that does not exist yet. */
  realPath(path: string): Promise<string>;
  /** Undefined if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /**
   * A regular file's bytes. A range is shorter than asked only at the end of the file. `spare` is the memory of an
   * earlier result, which the caller no longer needs: it may be reused, or ignored.
   */
  readBytes(path: string, range?: ByteRange, spare?: ArrayBufferLike): Promise<Uint8Array>;
  /** Creates parents, keeps links and mode, refuses a read-only file, and never leaves half a file. */
  writeBytes(path: string, data: Uint8Array, options?: { append?: boolean }): Promise<void>;
  /**
   * Changes some ranges, given in order, with the same guarantees as `writeBytes`. It refuses a file whose size or
   * time is no longer as `seen`. Without it, an edit reads and writes the whole file, of up to 100 MiB.
   */
  splice?(path: string, splices: readonly Splice[], seen: FileInfo): Promise<void>;
  /**
   * Gives a file a path that is not taken, and creates its parents. Without this and `remove`, a patch can neither move
   * nor delete a file.
   */
  move?(from: string, to: string): Promise<void>;
  /** Removes a file or an empty folder. */
  remove?(path: string): Promise<void>;
  listDir(path: string): Promise<DirectoryEntry[]>;
  /** Runs ripgrep over these files and streams its whole stdout. Without it, searches walk the members above. */
  ripgrep?(
    request: { args: readonly string[]; cwd: string; signal: AbortSignal; onStdout(chunk: Uint8Array): void },
  ): Promise<ProcessResult>;
};

/** One shell command. */
export type ShellRequest = {
  command: string;
  cwd: string;
  /** Added to the executor's own environment. */
  env?: Environment;
  /** How long the command may go without output. */
  idleTimeoutMs?: number;
  /** How long the command may run in all. */
  timeoutMs?: number;
  /** How much of each stream to keep, start and end together. */
  maxOutputBytes?: number;
  /** Live output, for display. If output comes too fast, it gets only a part. */
  onOutput?: OutputListener;
  /** Aborting ends the command's process group; the call then rejects with the signal's reason. */
  signal?: AbortSignal;
};

/** How a background command is doing. It is `gone` if it was ended together with the other processes of its executor. */
export type JobStatus = "running" | "gone" | Pick<ProcessResult, "exitCode" | "signal">;

/** Runs commands. */
export type ShellExecutor = {
  /** The shell's name as the model is told it, such as `bash`. */
  readonly shellName?: string;
  run(request: ShellRequest): Promise<ProcessResult>;
  /** Starts a command, and does not wait for it. */
  runBackground(request: ShellRequest): Promise<BackgroundCommand>;
  /** Without it, a wait for a background command ends only with the text that it waits for, or with its time. */
  jobStatus?(pid: number): Promise<JobStatus>;
};

/** A command that runs until the session ends or, with `isKept`, beyond that. `logPath` is where its output goes. */
export type BackgroundCommand = { pid: number; logPath?: string; isKept?: boolean };

/** A process that was left running under `keepProcesses`. Its children are not listed. */
export type KeptProcess = { pid: number; command: string };

/** One program to run, without a shell. */
export type ProgramRequest = Pick<ShellRequest, "cwd" | "env" | "timeoutMs" | "signal"> & {
  argv: readonly string[];
  input?: Uint8Array;
  /** Takes the whole of stdout, which is then not captured. */
  onStdout?(chunk: Uint8Array): void;
};

/** Runs programs that inspect the workspace. They get no network, and can write only to a folder of their own. */
export type ProgramRunner = AsyncDisposable & {
  /** The folder that they can write to, and that the model's tools cannot. It goes with the runner. */
  scratchFolder(): string;
  run(request: ProgramRequest): Promise<ProcessResult>;
};
