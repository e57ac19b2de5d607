import { isAbsolute, relative, resolve } from "node:path";
import { sha256 } from "../../base/hash.ts";
import { isJsonObject } from "../../base/json.ts";
import { isWithin } from "../../base/paths.ts";
import { closestName, oneLine } from "../../base/text.ts";
import { parseDocument } from "../../config/documents/documents.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { type FieldName, FIELDS } from "../spec/fields.ts";
import { LEADING_FIELDS, loadSpec, type ResolvedSpec, type SpecInput } from "../spec/load.ts";
import { rowName, specNames } from "./names.ts";
import type { Row } from "./rows.ts";

export type SpecFile = Extract<SpecInput["source"], { text: string }>;

/** Counts from 0. */
export type Shard = { index: number; count: number };

/** A task before it runs. Its spec is resolved anew when needed, so that a long list holds no prompts. */
export type Task = { name: string; source: SpecFile; parameters: Record<string, string> };

export type PlanRequest = Omit<SpecInput, "source"> & {
  specs: readonly SpecFile[];
  rows?: readonly Row[];
  shard?: Shard;
  /** Throws if the batch cannot run this spec. It is asked once for each working directory of a spec. */
  check(spec: ResolvedSpec): Promise<void>;
  warn(message: string): void;
};

/** Checks every task, of every shard, and gives those of this one. */
export async function planTasks(request: PlanRequest): Promise<Task[]> {
  const { processDirectory, shard = { index: 0, count: 1 } } = request;
  // Sorted, since the shells of two machines may expand one pattern in different orders.
  const byPath = new Map(
    request.specs.map((it) => [relative(processDirectory, resolve(processDirectory, it.name)), it]),
  );
  const paths = [...byPath.keys()].sort();
  const names = await specNames(paths);
  const places = new Map<string, string>();
  const tasks: Task[] = [];

  for (const [index, path] of paths.entries()) {
    const source = byPath.get(path)!;
    const declared = declaredNames(source);
    const unused = new Set<string>();
    const checked = new Set<string>();
    for (const row of request.rows ?? [undefined]) {
      const place = row?.place ?? source.name;
      try {
        const values = row && matchColumns(row, declared, unused);
        const name = values ? await rowName(names[index]!, values) : names[index]!;
        if (places.has(name)) throw new Error(`is the same task as ${places.get(name)}; remove one`);
        const task = { name, source, parameters: { ...request.parameters, ...values } };
        const spec = await loadTaskSpec(task, request);
        if (spec.keep_processes) {
          throw new Error("keep_processes cannot go with a batch, whose workspaces are used again");
        }
        if (!checked.has(spec.cwd)) await request.check(spec);
        checked.add(spec.cwd);
        if (places.size % shard.count === shard.index) tasks.push(task);
        places.set(name, place);
      } catch (cause) {
        const message = messageOf(cause);
        throw invalidInput(message.startsWith(`${place}:`) ? message : `${place}: ${message}`, { cause });
      }
    }
    if (unused.size > 0) request.warn(`${source.name} has no parameter for: ${oneLine([...unused].join(", "), 200)}`);
  }
  return tasks;
}

export function loadTaskSpec({ source, parameters }: Task, input: Omit<SpecInput, "source">): Promise<ResolvedSpec> {
  return loadSpec({ ...input, source, parameters });
}

/**
 * A hash that changes with the task, but not with a comment or with the checkout's location. Results are stored under
 * it, so the defaults of fields that later releases add are left out: an upgrade must not make finished tasks run
 * again.
 */
export function fingerprintSpec(spec: ResolvedSpec, processDirectory: string): Promise<string> {
  const portable = (_key: string, value: unknown) =>
    typeof value === "string" && isAbsolute(value) && isWithin(value, processDirectory)
      ? `.${value.slice(processDirectory.length)}`
      : value;
  const isLaterDefault = (name: FieldName, value: unknown) =>
    !LEADING_FIELDS.includes(name) && JSON.stringify(value) === JSON.stringify(FIELDS[name].default);
  const hashed = Object.entries(spec).filter(([name, value]) => !isLaterDefault(name as FieldName, value));
  return sha256(JSON.stringify(Object.fromEntries(hashed), portable));
}

/**
 * A header such as `Package name` stands for the parameter `package_name`. A column such as `Remarks` goes to `unused`.
 * A likely typo is kept, as is a row with no known column, so that `loadSpec` refuses it.
 */
function matchColumns(row: Row, declared: readonly string[], unused: Set<string>): Record<string, string> {
  const fold = (name: string) => name.trim().toLowerCase().replace(/[\s-]+/g, "_");
  const values = new Map<string, string>();
  for (const [given, value] of row.values) {
    const name = declared.find((name) => fold(name) === fold(given)) ?? given;
    if (values.has(name)) throw new Error(`"${oneLine(name, 60)}" is given twice`);
    if (value.includes("\0")) throw new Error(`"${oneLine(name, 60)}" holds a NUL character`);
    values.set(name, value);
  }
  const foreign = [...values.keys()].filter((name) => closestName(name, declared) === undefined);
  for (const name of foreign.length < values.size ? foreign : []) {
    values.delete(name);
    unused.add(name);
  }
  return Object.fromEntries(values);
}

/** Skips invalid declarations, which `loadSpec` reports. */
function declaredNames({ text, name }: SpecFile): string[] {
  const document = parseDocument(text, name);
  const declared = isJsonObject(document) && Array.isArray(document.parameters) ? document.parameters : [];
  return declared.flatMap((it) => isJsonObject(it) && typeof it.name === "string" ? [it.name] : []);
}
