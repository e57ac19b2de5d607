import { visibleWidth } from "../../libs/terminal_ui.ts";
import type { Status } from "../view.ts";
import { inline } from "./blocks.ts";
import type { Theme } from "./theme.ts";

/** What matters most comes first, and a narrow window loses parts from the end. */
export function statusLine(
  { mode, model, contextShare, directory, notes }: Status,
  width: number,
  theme: Theme,
): string {
  const modeStyle = mode === "full-access" ? theme.error : mode === "workspace-write" ? theme.good : theme.accent;
  const parts = [
    modeStyle(mode),
    ...notes.map((note) => theme.warning(inline(note))),
    theme.note(inline(model)),
    (contextShare < 0.8 ? theme.note : theme.warning)(`context ${Math.round(contextShare * 100)}%`),
    theme.note(inline(directory)),
  ];
  const line = () => ` ${parts.join(theme.note(" · "))}`;
  while (parts.length > 1 && visibleWidth(line()) > width) parts.pop();
  return line();
}
