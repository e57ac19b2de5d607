/** Each setting that has a value, as `section.key` in lower case. Subsections are left out. */
export function settingsIn(text: string): [string, string][] {
  let section = "";
  return text.replace(/\\\r?\n/g, "").split("\n").flatMap((line) => {
    const [, header, key, written = ""] =
      /^\s*(?:\[([\w-]+)(?:"(?:\\.|[^"\\])*"|[^\]"])*\]\s*)?(?:([\w-]+)\s*=((?:"(?:\\.|[^"\\])*"|\\.|[^"\\#;])*))?/
        .exec(line) ?? [];
    section = header ?? section;
    const value = written.trim().replace(/\\(.)|"/g, "$1");
    return key && value ? [[`${section}.${key}`.toLowerCase(), value] as [string, string]] : [];
  });
}
