import { figure } from "../table.ts";
import { AGENTS } from "./agents.ts";
import { EMPTY_PROGRAM, type Row } from "./compare.ts";

const COLUMNS = 2;
const PANEL_WIDTH = 440;
const MARGIN = 20;
const BAR_START = 160;
const BAR_ROOM = 190;
const LINE = 20;

// It paints its own background, so it stays legible where the page's theme is not the system's.
const STYLE = `
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.heading { font-weight: 600 }
.page { fill: #ffffff } .ours { fill: #0969da } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .page { fill: #0d1117 } .ours { fill: #58a6ff } .peer { fill: #6e7681 }
}`;

/** The runs without namespaces would double our bars, so they are only in the table. */
const UNCHARTED = AGENTS.filter(({ env }) => env).map(({ title }) => title);

/** Wall times as bars, each workload on a scale of its own. */
export function chartOf(rows: readonly Row[]): string {
  const title = "Median wall time; shorter is better. The model is a script that answers at once.";
  const charted = rows.filter(({ workload, agent }) => workload !== EMPTY_PROGRAM.title && !UNCHARTED.includes(agent));
  const panels = [...Map.groupBy(charted, ({ workload }) => workload).values()];
  let y = MARGIN + LINE / 2;
  const shapes = [`<text x="${MARGIN}" y="${y}">${title}</text>`];
  while (panels.length > 0) {
    const sideBySide = panels.splice(0, COLUMNS);
    y += LINE * 1.5;
    shapes.push(...sideBySide.flatMap((panel, column) => panelAt(MARGIN + column * PANEL_WIDTH, y, panel)));
    y += LINE * Math.max(...sideBySide.map(({ length }) => length));
  }
  const [width, height] = [COLUMNS * PANEL_WIDTH + MARGIN, y + MARGIN];
  const size = `width="${width}" height="${height}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" ${size} viewBox="0 0 ${width} ${height}">`,
    `<title>${title}</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect class="page" ${size} rx="6"/>`,
    ...shapes,
    "</svg>\n",
  ].join("\n");
}

function panelAt(left: number, top: number, rows: readonly Row[]): string[] {
  const longest = Math.max(...rows.map(({ wallMs = 0 }) => wallMs), 1);
  const x = left + BAR_START;
  return [
    `<text class="heading" x="${left}" y="${top}">${rows[0]!.workload}</text>`,
    ...rows.flatMap(({ agent, isOurs, wallMs, error }, index) => {
      const [y, length] = [top + LINE * (index + 1), Math.round(BAR_ROOM * (wallMs ?? 0) / longest)];
      return [
        `<text x="${x - 8}" y="${y}" text-anchor="end">${isOurs ? `Agentao ${agent.toLowerCase()}` : agent}</text>`,
        `<rect class="${isOurs ? "ours" : "peer"}" x="${x}" y="${y - 12}" width="${length}" height="14" rx="2"/>`,
        `<text x="${x + length + 6}" y="${y}">${error ? "failed" : `${figure(wallMs)} ms`}</text>`,
      ];
    }),
  ];
}
