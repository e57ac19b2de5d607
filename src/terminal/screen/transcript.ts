import { type Block, fitted, markdownBlocks, paragraph } from "./blocks.ts";
import type { Theme } from "./theme.ts";

type Entry = { block: Block; group?: string };

/**
 * All that has been said, top to bottom. Each entry is laid out once for a width, so a frame costs no more after a
 * thousand steps than after one. Only the reply that is still arriving changes.
 */
export class Transcript {
  readonly #theme: Theme;
  readonly #entries: Entry[] = [];
  #layout = { width: 0, entries: 0, lines: [] as string[] };
  #reply: { text: string; block: Block; laidOut?: { width: number; lines: string[] } } | undefined;
  #rendersMarkdown = true;
  #markdownBlock: ((text: () => string) => Block) | undefined;

  constructor(theme: Theme) {
    this.#theme = theme;
  }

  /** Markdown that is added before this has finished is shown as its source. */
  async prepareMarkdown(): Promise<void> {
    this.#markdownBlock ??= await markdownBlocks(this.#theme);
  }

  /** A blank line comes before each entry, except between entries of one `group`. */
  add(block: Block, group?: string): void {
    this.endReply();
    this.#entries.push({ block, group });
  }

  addMarkdown(text: string): void {
    this.add(this.#prose(() => text));
  }

  extendReply(chunk: string): void {
    const reply = this.#reply ??= { text: "", block: this.#prose(() => this.#reply?.text ?? "") };
    reply.text += chunk;
    reply.laidOut = undefined;
  }

  endReply(): void {
    const text = this.#reply?.text.trim();
    this.dropReply();
    if (text) this.addMarkdown(text);
  }

  dropReply(): void {
    this.#reply = undefined;
  }

  toggleMarkdown(): boolean {
    return this.#rendersMarkdown = !this.#rendersMarkdown;
  }

  render(width: number): string[] {
    if (this.#layout.width !== width) this.#layout = { width, entries: 0, lines: [] };
    const layout = this.#layout;
    for (; layout.entries < this.#entries.length; layout.entries++) {
      const { block, group } = this.#entries[layout.entries]!;
      const isJoined = group !== undefined && this.#entries[layout.entries - 1]?.group === group;
      if (layout.entries > 0 && !isJoined) layout.lines.push("");
      for (const line of fitted(block(width), width)) layout.lines.push(line);
    }
    const reply = this.#reply;
    if (!reply?.text.trim()) return layout.lines;
    if (reply.laidOut?.width !== width) reply.laidOut = { width, lines: fitted(reply.block(width), width) };
    return layout.lines.concat("", reply.laidOut.lines);
  }

  #prose(text: () => string): Block {
    if (this.#rendersMarkdown && this.#markdownBlock) return this.#markdownBlock(text);
    return (width) => paragraph(text(), this.#theme.plain)(width);
  }
}
