// Imported module by module, since the package's index also loads its full-screen mode, its layout engine and node:crypto.
export {
  type AutocompleteItem,
  type AutocompleteProvider,
  CombinedAutocompleteProvider,
} from "npm:@earendil-works/pi-tui@1.11.0/dist/autocomplete.js";
export { Editor, type EditorTheme } from "npm:@earendil-works/pi-tui@1.11.0/dist/components/editor.js";
export { Input } from "npm:@earendil-works/pi-tui@1.11.0/dist/components/input.js";
export type { MarkdownTheme } from "npm:@earendil-works/pi-tui@1.11.0/dist/components/markdown.js";
export { matchesKey, parseKey } from "npm:@earendil-works/pi-tui@1.11.0/dist/keys.js";
export { setCapabilities } from "npm:@earendil-works/pi-tui@1.11.0/dist/terminal-image.js";
export { ProcessTerminal } from "npm:@earendil-works/pi-tui@1.11.0/dist/terminal.js";
export { TuiMainScreen } from "npm:@earendil-works/pi-tui@1.11.0/dist/tui-main-screen.js";
export type { TUI } from "npm:@earendil-works/pi-tui@1.11.0/dist/tui.js";
export { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "npm:@earendil-works/pi-tui@1.11.0/dist/utils.js";

/** The Markdown parser takes some 13 ms to set up, which the first prompt should not wait for. */
export const loadMarkdown = () => import("npm:@earendil-works/pi-tui@1.11.0/dist/components/markdown.js");
