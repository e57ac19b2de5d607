import type { EditorTheme, MarkdownTheme } from "../../libs/terminal_ui.ts";
import type { Tone } from "../view.ts";

export type Style = (text: string) => string;

export type Theme = Record<Tone | "strong" | "accent" | "good", Style> & {
  markdown: MarkdownTheme;
  editor: EditorTheme;
};

const sgr = (on: number, off: number): Style => (text) => `\x1b[${on}m${text}\x1b[${off}m`;
const plain: Style = (text) => text;

/** Uses only the terminal's own palette, which is legible on any background. Colour is never the only cue. */
export function createTheme(colour: boolean): Theme {
  const hue = (code: number) => colour ? sgr(code, 39) : plain;
  const [strong, note, accent, underline] = [sgr(1, 22), sgr(2, 22), hue(36), sgr(4, 24)];
  return {
    plain,
    note,
    warning: hue(33),
    error: hue(31),
    good: hue(32),
    strong,
    accent,
    markdown: {
      heading: strong,
      link: underline,
      linkUrl: note,
      code: colour ? accent : (text) => `\`${text}\``,
      codeBlock: accent,
      codeBlockBorder: note,
      quote: plain,
      quoteBorder: note,
      hr: note,
      listBullet: accent,
      bold: strong,
      italic: sgr(3, 23),
      strikethrough: sgr(9, 29),
      underline,
    },
    editor: {
      borderColor: note,
      selectList: { selectedPrefix: accent, selectedText: accent, description: note, scrollInfo: note, noMatch: note },
    },
  };
}
