import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { Agentao } from "../host/agentao.ts";
import { writePrivateText } from "../os/file_writes.ts";
import { readText } from "../os/files.ts";
import { redactShapes } from "../policy/secrets/shapes.ts";
import type { InputContext } from "./view.ts";

const MAX_ENTRIES = 100;
/** Anything longer was pasted, and nobody looks for it with the arrow keys. */
const MAX_ENTRY_CHARS = 8_000;

/** What the user typed before, oldest first. In the file each line of an entry starts with `+`. */
export function inputHistory(agent: Agentao): InputContext["history"] {
  const { agentaoHome } = agent.surroundings;
  if (agentaoHome === undefined) return { read: () => [], add() {} };
  const path = join(agentaoHome, "history");

  function entries(): string[] {
    const blocks = (readText(path) ?? "").replaceAll("\r\n", "\n").match(/(?:^\+[^\n]*\n?)+/gm) ?? [];
    return blocks.slice(-MAX_ENTRIES).map((block) => block.slice(1).replaceAll("\n+", "\n").trimEnd());
  }

  function orWarn<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      agent.warn(`The input history is not kept: ${messageOf(error)}`);
    }
  }

  return {
    read: () => orWarn(entries) ?? [],
    add(input) {
      if (input.length > MAX_ENTRY_CHARS) return;
      const entry = redactShapes(agent.mask(input));
      orWarn(() => {
        // Read again each time, so that sessions side by side keep one another's entries.
        const kept = [...entries().filter((earlier) => earlier !== entry), entry].slice(-MAX_ENTRIES);
        writePrivateText(path, kept.map((text) => `+${text.replaceAll("\n", "\n+")}\n`).join("\n"));
      });
    },
  };
}
