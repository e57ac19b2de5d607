import { type AutocompleteProvider, CombinedAutocompleteProvider } from "../../libs/terminal_ui.ts";
import type { InputContext } from "../view.ts";
import { inline } from "./blocks.ts";

/** Completes commands and their arguments as they are typed, and paths on Tab. */
export function completionProvider({ workingDirectory, complete }: InputContext): AutocompleteProvider {
  const paths = new CombinedAutocompleteProvider([], workingDirectory);
  const wordsFor = (line: string, row: number) => row === 0 && /^[/@]/.test(line) ? complete(line) : [];
  return {
    async getSuggestions(lines, row, column, options) {
      const line = lines[row]?.slice(0, column) ?? "";
      const prefix = line.slice(line.lastIndexOf(" ") + 1);
      const words = wordsFor(line, row).map(({ value, description }) => ({
        value,
        label: value,
        description: description && inline(description),
      }));
      const found = words.length > 0
        ? { items: words, prefix }
        : options.force && await paths.getSuggestions(lines, row, column, options);
      if (!found) return null;
      // A file's name can hold an escape sequence.
      const items = found.items.filter(({ value, label }) => inline(value + label) === value + label);
      return items.length > 0 ? { items, prefix: found.prefix } : null;
    },

    applyCompletion(lines, row, column, item, prefix) {
      const line = lines[row] ?? "";
      if (!wordsFor(line.slice(0, column), row).some(({ value }) => value === item.value)) {
        return paths.applyCompletion(lines, row, column, item, prefix);
      }
      const start = `${line.slice(0, column).replace(/\S*$/, "")}${item.value} `;
      return { lines: lines.with(row, start + line.slice(column)), cursorLine: row, cursorCol: start.length };
    },
  };
}
