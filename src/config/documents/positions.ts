import { EVENT_ID, getScalarValue, parseEvents, type YamlEvent } from "../../libs/yaml.ts";
import type { FieldPath } from "./validation.ts";

/** Gives a function that turns a field's path into `file:line`. The text is parsed on its first call. */
export function createFieldLocator(text: string, name: string): (path: FieldPath) => string {
  let events: YamlEvent[] | undefined;
  return (path) => {
    events ??= parseEvents(text, {});
    const offset = findOffset(path, events, text);
    return offset < 0 ? name : `${name}:${lineAt(text, offset)}`;
  };
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}

/** The offset of the field, or of its nearest ancestor that the text has. -1 if there is none. */
function findOffset(path: FieldPath, events: readonly YamlEvent[], text: string): number {
  let node = 1;
  let offset = -1;
  for (const step of path) {
    const type = events[node]?.type;
    if (type !== EVENT_ID.MAPPING && type !== EVENT_ID.SEQUENCE) break;
    const children = listChildren(node, events);
    const found = children.findIndex((child, index) => {
      if (type === EVENT_ID.SEQUENCE) return index === step;
      const key = events[child]!;
      return index % 2 === 0 && key.type === EVENT_ID.SCALAR && getScalarValue(text, key) === step;
    });
    if (found < 0) break;
    offset = Math.max(offset, startOffset(events[children[found]!]!));
    node = children[type === EVENT_ID.MAPPING ? found + 1 : found]!;
  }
  return offset;
}

/** The indexes of a collection's items; for a mapping, keys and values in turn. */
function listChildren(node: number, events: readonly YamlEvent[]): number[] {
  const children: number[] = [];
  for (let index = node + 1, depth = 0; depth >= 0; index++) {
    const { type } = events[index]!;
    if (type === EVENT_ID.POP) depth--;
    else if (depth === 0) children.push(index);
    if (type === EVENT_ID.MAPPING || type === EVENT_ID.SEQUENCE) depth++;
  }
  return children;
}

function startOffset(event: YamlEvent): number {
  if (event.type === EVENT_ID.SCALAR) return event.valueStart;
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart;
  return "start" in event ? event.start : -1;
}
