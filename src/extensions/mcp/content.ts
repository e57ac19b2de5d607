// A server's content as text. The model is sent no images or other bytes from a tool, so those are only named.

type Contents = { uri: string; mimeType?: string; text?: string };

type Block =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; mimeType: string }
  | { type: "resource"; resource: Contents }
  | { type: "resource_link"; uri: string };

export function resourceToText({ uri, text }: Contents): string {
  return text ?? `[resource: ${uri}]`;
}

export function blockToText(block: Block): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return `[${block.type}: ${block.mimeType}]`;
    case "resource":
      return resourceToText(block.resource);
    case "resource_link":
      return resourceToText({ uri: block.uri });
  }
}

export function resultToText(result: { content?: readonly Block[]; structuredContent?: unknown }): string {
  return result.content?.map(blockToText).join("\n") || (JSON.stringify(result.structuredContent) ?? "");
}
