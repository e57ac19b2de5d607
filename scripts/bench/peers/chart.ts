import { figure } from "../table.ts";
import { EMPTY_PROGRAM, type Row } from "./compare.ts";

const WIDTH = 720;
const MARGIN = 20;
const BAR_START = 190;
const BAR_ROOM = 430;
const LINE = 22;

// It paints its own background, so it stays legible where the page's theme is not the system's.
const STYLE = `
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.heading { font-weight: 600 }
.page { fill: #ffffff } .ours { fill: #0969da } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .page { fill: #0d1117 } .ours { fill: #58a6ff } .peer { fill: #6e7681 }
}`;

/** Wall times as bars, each workload on a scale of its own. */
export function chartOf(rows: readonly Row[]): string {
  const title = "Median wall time against a scripted model; shorter is better";
  let y = MARGIN + LINE / 2;
  const shapes = [`<text x="${MARGIN}" y="${y}">${title}</text>`];
  for (
    const [workload, group] of Map.groupBy(
      rows.filter(({ workload }) => workload !== EMPTY_PROGRAM.title),
      (row) => row.workload,
    )
  ) {
    y += LINE * 1.5;
    shapes.push(`<text class="heading" x="${MARGIN}" y="${y}">${workload}</text>`);
    const longest = Math.max(...group.map(({ wallMs = 0 }) => wallMs), 1);
    for (const row of group) {
      y += LINE;
      const length = Math.round(BAR_ROOM * (row.wallMs ?? 0) / longest);
      shapes.push(
        `<text x="${BAR_START - 10}" y="${y}" text-anchor="end">${row.agent}</text>`,
        `<rect class="${row.isOurs ? "ours" : "peer"}" x="${BAR_START}" y="${
          y - 12
        }" width="${length}" height="15" rx="2"/>`,
        `<text x="${BAR_START + length + 8}" y="${y}">${row.error ? "failed" : `${figure(row.wallMs)} ms`}</text>`,
      );
    }
  }
  const size = `width="${WIDTH}" height="${y + MARGIN}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" ${size} viewBox="0 0 ${WIDTH} ${y + MARGIN}">`,
    `<title>${title}</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect class="page" ${size} rx="6"/>`,
    ...shapes,
    "</svg>\n",
  ].join("\n");
}
