import {
  type AutocompleteItem,
  type AutocompleteProvider,
  CombinedAutocompleteProvider,
} from "../../libs/terminal_ui.ts";
import type { InputContext } from "../view.ts";
import { inline } from "./blocks.ts";

/** An `@` that starts a word, and the path after it. One with spaces is quoted. */
const MENTION = /(?<=^|[\s(`])@(?:"([^"]*)|([^\s"]*))$/;

/** Completes commands, their arguments and `@paths` as they are typed, and any other path on Tab. */
export function completionProvider({ workingDirectory, complete, completePath }: InputContext): AutocompleteProvider {
  const paths = new CombinedAutocompleteProvider([], workingDirectory);
  const wordsFor = (line: string, row: number) => row === 0 && /^[/@]/.test(line) ? complete(line) : [];
  return {
    async getSuggestions(lines, row, column, options) {
      const line = lines[row]?.slice(0, column) ?? "";
      // In a shell command, `@` has no such meaning.
      const mention = /^(!|\/run )/i.test(lines[0] ?? "") ? null : MENTION.exec(line);
      const offered = [
        ...wordsFor(line, row).map(({ value, description }) => ({
          value,
          label: value,
          description: description && inline(description),
        })),
        ...mention ? (await completePath(mention[1] ?? mention[2]!)).map(mentionItem) : [],
      ];
      const found = offered.length > 0
        ? { items: offered, prefix: mention?.[0] ?? line.slice(line.lastIndexOf(" ") + 1) }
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

function mentionItem(path: string): AutocompleteItem {
  return { value: /\s/.test(path) ? `@"${path}"` : `@${path}`, label: path };
}
