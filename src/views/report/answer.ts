// Renders a model's Markdown. The library only parses it; every tag is written here, and all text is escaped.
import { headAndTail } from "../../base/text.ts";
import { lexer, type MarkedToken, type Token } from "../../libs/markdown.ts";
import { type Content, Markup, markup } from "./markup.ts";
import { textBlock } from "./steps.ts";

const MAX_CHARS = 40_000;

export function answerView(markdown: string): Markup {
  try {
    return markup`<div class="answer">${render(lexer(headAndTail(markdown, MAX_CHARS)))}</div>`;
  } catch {
    // Nesting of a few thousand levels overflows the stack.
    return textBlock(markdown, "prose");
  }
}

function render(tokens: readonly Token[]): Content {
  return tokens.map((token) => renderToken(token as MarkedToken));
}

function renderToken(token: MarkedToken): Content {
  switch (token.type) {
    case "paragraph":
      return markup`<p>${render(token.tokens)}</p>`;
    case "heading":
      // One small size, so that no heading of the answer passes for one of the report's.
      return markup`<h3>${render(token.tokens)}</h3>`;
    case "blockquote":
      return markup`<blockquote>${render(token.tokens)}</blockquote>`;
    case "list": {
      const items = token.items.map((item) => markup`<li>${render(item.tokens)}</li>`);
      return token.ordered ? markup`<ol start="${token.start}">${items}</ol>` : markup`<ul>${items}</ul>`;
    }
    case "table": {
      const header = token.header.map((cell) => markup`<th>${render(cell.tokens)}</th>`);
      const rows = token.rows.map((row) =>
        markup`<tr>${row.map((cell) => markup`<td>${render(cell.tokens)}</td>`)}</tr>`
      );
      return markup`<table><tr>${header}</tr>${rows}</table>`;
    }
    case "code":
      return textBlock(token.text);
    case "strong":
      return markup`<strong>${render(token.tokens)}</strong>`;
    case "em":
      return markup`<em>${render(token.tokens)}</em>`;
    case "del":
      return markup`<s>${render(token.tokens)}</s>`;
    case "codespan":
      return markup`<code>${token.text}</code>`;
    case "link":
      // A link could carry data away with one click, or hide where it leads. So its address is shown, as text.
      return [render(token.tokens), token.href !== token.text && markup` (<code>${token.href}</code>)`];
    case "text":
      return token.tokens ? render(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "br":
      return new Markup("<br>");
    case "hr":
      return new Markup("<hr>");
    case "space":
      return undefined;
    default:
      // HTML, images and all else are shown as they were written.
      return token.raw;
  }
}
