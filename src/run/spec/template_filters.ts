type Filter = (text: string, args: unknown[], value: unknown) => unknown;

/** Filters of Jinja2 that prompts use and that the engine lacks, or has only in part. */
export const JINJA_FILTERS: Readonly<Record<string, Filter>> = {
  truncate(text, args) {
    const { length, killwords, end, leeway } = bindArguments(args, {
      length: 255,
      killwords: false,
      end: "...",
      leeway: 5,
    });
    const characters = [...text];
    if (characters.length <= length + leeway) return text;
    const kept = characters.slice(0, Math.max(0, length - String(end).length)).join("");
    return (killwords || !kept.includes(" ") ? kept : kept.slice(0, kept.lastIndexOf(" "))) + end;
  },
  center(text, args) {
    const { width } = bindArguments(args, { width: 80 });
    const margin = Math.max(0, width - [...text].length);
    const left = Math.floor((margin + width % 2) / 2);
    return " ".repeat(left) + text + " ".repeat(margin - left);
  },
  format(text, args) {
    const values = [...args];
    const result = text.replace(/%([-0]?)(\d{0,3})(?:\.(\d\d?))?(.?)/gs, (_field, flag, width, precision, type) => {
      if (type === "%") return type;
      const field = formatField(values.shift(), type, precision && Number(precision));
      if (flag === "-") return field.padEnd(width);
      if (flag === "" || type === "s") return field.padStart(width);
      return field.startsWith("-") ? `-${field.slice(1).padStart(width - 1, "0")}` : field.padStart(width, "0");
    });
    if (values.length > 0) throw new Error("it has more values than % fields");
    return result;
  },
  int(text, args, value) {
    const { default: fallback, base } = bindArguments(args, { default: 0, base: 10 });
    if (base !== 10) throw new Error("the only base is 10");
    // A long id would lose digits as a float.
    if (/^\s*-?\d{1,19}\s*$/.test(text)) return BigInt(text);
    const number = typeof value === "boolean" ? Number(value) : /^\s*$|[box]/i.test(text) ? NaN : Number(text);
    return Number.isFinite(number) ? BigInt(Math.trunc(number)) : fallback;
  },
  wordwrap(text, args) {
    const defaults = { width: 79, break_long_words: true, wrapstring: "\n", break_on_hyphens: true };
    const { width, break_long_words, wrapstring, break_on_hyphens } = bindArguments(args, defaults);
    if (!Number.isInteger(width) || width < 1) throw new Error("its width must be a whole number of at least 1");
    const end = String.raw`(?<=\S)(?!\S)` + (break_on_hyphens ? String.raw`|(?<=\p{L}{2}-)(?=\p{L}{2})` : "");
    const longWord = String.raw`\S{1,${break_long_words ? width : ""}}`;
    const row = new RegExp(String.raw`(?:^.|\S).{0,${width - 1}}(?:${end})|${longWord}`, "gu");
    return text.replace(/\r?\n$/, "").split(/\r?\n/).flatMap((line) => line.match(row) ?? "").join(wrapstring ?? "\n");
  },
  wordcount: (text) => text.match(/[\p{L}\p{N}_]+/gu)?.length ?? 0,
  urlencode: (text) =>
    encodeURIComponent(text).replaceAll("%2F", "/")
      .replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`),
};

function formatField(value: unknown, type: string, precision?: number): string {
  if (value === undefined) throw new Error("a % field has no value");
  if (type === "s") return [...String(value)].slice(0, precision).join("");
  if (type !== "d" && type !== "f") throw new Error("it knows only %s, %d, %f and %%");
  if (typeof value !== "number" && typeof value !== "bigint") {
    throw new Error(`%${type} needs a number; add "| ${type === "d" ? "int" : "float"}"`);
  }
  return type === "f"
    ? Number(value).toFixed(precision ?? 6)
    : String(typeof value === "number" ? Math.trunc(value) : value);
}

/** Matches a filter's arguments to its parameters, as Python does. Keyword arguments arrive last, as a map. */
function bindArguments<T extends object>(args: unknown[], defaults: T): T {
  const named = args.find((argument) => argument instanceof Map) ?? [];
  const names = Object.keys(defaults);
  const positional = args.filter((argument) => argument !== named).map((argument, index) => [names[index], argument]);
  return { ...defaults, ...Object.fromEntries([...positional, ...named]) };
}
