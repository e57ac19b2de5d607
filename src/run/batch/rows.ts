import { isJsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { parseJsonDocument } from "../../config/documents/documents.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { CsvError, parseCsv } from "../../libs/csv.ts";

/** One task's values under the names that the file gives them, and its `file:line`. An empty value is left out. */
export type Row = { values: [name: string, value: string][]; place: string };

const MAX_ROWS = 100_000;
const MAX_COLUMNS = 1_000;

/** Reads JSON Lines, or CSV under a header. The name or the first character says which. */
export function parseRows(text: string, file: string): Row[] {
  const lines = text.replace(/\r\n?/g, "\n");
  if (/^\s*\[/.test(lines)) {
    throw invalidInput(`${file}: holds a JSON array; write one object a line, as jq -c '.[]' does`);
  }
  const rows = /\.(jsonl|ndjson)$/i.test(file) || /^\s*\{/.test(lines) ? jsonRows(lines, file) : csvRows(lines, file);
  if (rows.length === 0) {
    throw invalidInput(`${file}: has no rows. CSV needs a header, and under it a line for each task`);
  }
  const wide = rows.find(({ values }) => values.length > MAX_COLUMNS);
  if (wide) throw invalidInput(`${wide.place}: has more than ${MAX_COLUMNS} values`);
  return rows;
}

function jsonRows(text: string, file: string): Row[] {
  const lines = text.split("\n").flatMap((line, index) => line.trim() ? [{ line, place: `${file}:${index + 1}` }] : []);
  checkCount(lines.length, file);
  return lines.map(({ line, place }) => ({ values: jsonValues(line.trim(), place), place }));
}

function checkCount(rows: number, file: string): void {
  if (rows > MAX_ROWS) throw invalidInput(`${file}: has more than ${MAX_ROWS} rows; split it into several batches`);
}

function jsonValues(line: string, place: string): Row["values"] {
  try {
    if (!isJsonObject(parseJsonDocument(line, ""))) throw new Error("not an object");
  } catch (error) {
    throw invalidInput(`${place}: ${messageOf(error).replace(/^[:\d]+ /, "")}; each line must be one JSON object`);
  }
  // A number keeps its spelling: the version 1.10 is not 1.1.
  const spelled = (_name: string, value: unknown, context?: { source?: string }) =>
    typeof value === "number" || typeof value === "boolean" ? context?.source : value;
  return Object.entries(JSON.parse(line, spelled)).flatMap(([name, value]): Row["values"] => {
    if (value === null) return [];
    if (typeof value === "string") return [[name, value]];
    throw invalidInput(`${place}: "${oneLine(name, 60)}" must be text, a number or a boolean`);
  });
}

function csvRows(text: string, file: string): Row[] {
  const [header, ...records] = csvRecords(text, file);
  return records.map(({ cells, place }) => ({
    place,
    values: cells.flatMap((cell, column): Row["values"] => {
      const name = header!.cells[column]?.trim();
      if (cell === "") return [];
      if (name) return [[name, cell]];
      throw invalidInput(
        `${place}: column ${column + 1} has no name in the header (${header!.place}). ` +
          "Put the header first, and quote a value that holds the separator",
      );
    }),
  }));
}

function csvRecords(text: string, file: string): { cells: string[]; place: string }[] {
  // A parameter's name holds no separator, so the header's first one is the delimiter, unless Excel wrote a `sep=`
  // line.
  const [, named, first = ","] = /^(?:"?sep=(.)"?\n|\s*[^,;\t|\n]*([,;\t|])?)/i.exec(text)!;
  const records: { cells: string[]; place: string }[] = [];
  try {
    parseCsv(text, {
      delimiter: named ?? first,
      from_line: named ? 2 : 1,
      trim: true,
      relax_column_count: true,
      relax_quotes: true,
      skip_records_with_empty_values: true,
      on_record(cells, { lines }) {
        checkCount(records.length, file);
        return void records.push({ cells, place: `${file}:${lines}` });
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const after = records.at(-1)?.place ?? `${file}:1`;
    throw invalidInput(
      `${after}: the next row is not valid CSV: close its quotes, and write a quote inside them twice`,
    );
  }
  return records;
}
