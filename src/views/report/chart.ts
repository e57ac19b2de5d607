import { type Markup, markup } from "./markup.ts";
import type { Step } from "./timeline.ts";

const MAX_BARS = 500;
const MIN_SLOTS = 24;

type Series = { name: string; of(step: Step): number };

/**
 * Draws a stacked bar for each step, which links to it. In a very long run, a bar shows the tallest of several steps.
 */
export function chart(
  title: string,
  steps: readonly Step[],
  [lower, upper]: readonly [Series, Series],
  format: (value: number) => string,
): Markup {
  const total = (step: Step) => lower.of(step) + upper.of(step);
  const perBar = Math.ceil(steps.length / MAX_BARS);
  const shown = [...Map.groupBy(steps, (_, index) => Math.floor(index / perBar)).values()]
    .map((group) => group.reduce((tallest, step) => total(step) > total(tallest) ? step : tallest));
  const peak = Math.max(1, ...shown.map(total));
  const height = (value: number) => (100 * value / peak).toFixed(1);
  const width = shown.length > 150 ? 1 : 0.8;

  const bars = shown.map((step, x) =>
    markup`<a href="#step-${step.number}" tabindex="-1">
      <title>Step ${step.number}: ${lower.name} ${format(lower.of(step))}, ${upper.name} ${
      format(upper.of(step))
    }</title>
      <rect class="upper" x="${x}" width="${width}" y="${height(peak - total(step))}" height="${height(total(step))}"/>
      <rect x="${x}" width="${width}" y="${height(peak - lower.of(step))}" height="${height(lower.of(step))}"/>
    </a>`
  );
  return markup`<figure>
    <figcaption>
      <b>${title}</b><span class="key">${lower.name}</span><span class="key upper">${upper.name}</span>
      <span class="peak">peak ${format(peak)}</span>
    </figcaption>
    <svg viewBox="0 0 ${Math.max(MIN_SLOTS, shown.length)} 100" preserveAspectRatio="none" aria-label="${title}">
      ${bars}
    </svg>
  </figure>`;
}
