/** The report's whole style sheet. The page's security policy names it by hash. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --inset: #f3f4f7; --line: #dde1e7; --text: #1b2028; --muted: #5b6573;
  --accent: #2f5fd0; --second: #d99a2b; --good: #16713a; --bad: #b92525; --warn: #8a5a00;
  --mono: 12.5px/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1217; --card: #171b22; --inset: #10141a; --line: #2b323d; --text: #e2e6ec; --muted: #98a2b1;
    --accent: #7ba2ff; --second: #e2b056; --good: #62cf88; --bad: #ff8a80; --warn: #e6b85c;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; }
main { max-width: 1040px; margin: 0 auto; padding: 32px 20px 64px; overflow-wrap: anywhere; }
h1 { margin: 8px 0 16px; font-size: 22px; line-height: 1.3; overflow: hidden; }
h2 { margin: 28px 0 10px; font-size: 15px; }
a { color: var(--accent); text-decoration: none; }
a:hover { text-decoration: underline; }
b, code, dd, pre, h1, .tag { unicode-bidi: isolate; }
code, dd, pre { font: var(--mono); }
pre { margin: 8px 0 0; white-space: pre-wrap; overflow: auto; tab-size: 4; }
pre.prose { font: inherit; }
pre.code, pre.diff { max-height: 480px; padding: 8px 10px; border-radius: 6px; background: var(--inset); }
pre.diff { padding: 6px 0; }
.diff > * { display: block; padding: 0 10px; text-decoration: none; font-style: normal; }
.diff ins { background: color-mix(in srgb, var(--good) 16%, transparent); }
.diff del { background: color-mix(in srgb, var(--bad) 16%, transparent); }
.diff i, .facts, .brand, .peak, .key, dt, label, .thought { color: var(--muted); }
dl { display: grid; grid-template-columns: 110px 1fr; gap: 2px 12px; margin: 8px 0 0; align-items: baseline; }
dd { margin: 0; white-space: pre-wrap; }
dt, .facts, .key, .peak { font-size: 12.5px; }
summary { cursor: pointer; }
.good, .ok { color: var(--good); }
.bad, .error, .denied, .invalid { color: var(--bad); }
.warn, .skipped, .cancelled, .unknown { color: var(--warn); }
.card, figure, .step, .totals > div {
  border: 1px solid var(--line); border-radius: 8px; background: var(--card); padding: 12px 14px;
}
.card > :first-child { margin-top: 0; }
.outcome { border-left: 4px solid; }
.outcome > b { font-size: 16px; }
.outcome > :not(b) { color: var(--text); }
.outcome pre, .answer { max-height: 360px; overflow: auto; }
.answer :is(p, h3, ul, ol, table, blockquote) { margin: 8px 0 0; }
.answer h3 { font-size: 14px; }
.answer :is(ul, ol) { padding-left: 24px; list-style: revert; }
.answer blockquote { padding-left: 10px; border-left: 3px solid var(--line); }
.answer table { border-collapse: collapse; }
.answer :is(th, td) { padding: 2px 8px; border: 1px solid var(--line); text-align: left; }
.totals, .charts, .grounds { display: grid; gap: 10px; margin-top: 10px; }
.totals { grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)); }
.totals b { display: block; font-size: 20px; font-variant-numeric: tabular-nums; }
.grounds p { margin: 4px 0 0; }
.charts, .grounds { grid-template-columns: repeat(auto-fit, minmax(min(320px, 100%), 1fr)); }
figure { margin: 0; }
figcaption, .step > header, .call > summary, .files li { display: flex; gap: 10px; align-items: baseline; }
svg { display: block; width: 100%; height: 90px; margin-top: 8px; shape-rendering: crispEdges; }
rect { fill: var(--accent); }
rect.upper { fill: var(--second); }
svg a:hover rect { fill: var(--text); }
.key::before { content: "■ "; color: var(--accent); }
.key.upper::before { color: var(--second); }
.peak, header .facts, summary .facts, .files .steps { margin-left: auto; text-align: right; }
.steps { flex: none; max-width: 50%; }
summary .facts, .counts { flex: none; white-space: nowrap; }
.counts { font: var(--mono); }
ol, ul { margin: 0; padding: 0; list-style: none; }
.files { max-height: 280px; overflow: auto; }
.timeline { margin-top: 10px; }
.timeline > li { margin-bottom: 8px; content-visibility: auto; contain-intrinsic-size: auto 96px; }
.step > header > a { font-weight: 600; white-space: nowrap; }
.step:target { border-color: var(--accent); box-shadow: inset 0 0 0 1px var(--accent); }
.note { padding: 4px 14px; border-left: 3px solid var(--line); }
.note.problem { border-color: var(--warn); }
.child { margin-left: 28px; }
.tag { margin-left: 6px; padding: 0 7px; border: 1px solid var(--line); border-radius: 9px; font-size: 12px; }
.call { margin-top: 8px; padding-top: 8px; border-top: 1px solid var(--line); }
.call > details, .thought { margin-top: 6px; font-size: 12.5px; }
.call > summary::before { content: "▸"; color: var(--muted); }
.call[open] > summary::before { content: "▾"; }
.call > summary > :is(b, code) { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.call > summary > b { flex: 0 0 auto; max-width: 45%; }
.pill {
  flex: none; min-width: 58px; padding: 0 8px; border-radius: 9px; font-size: 12px; font-weight: 600;
  text-align: center; background: color-mix(in srgb, currentColor 14%, transparent);
}
#problems:checked ~ .timeline > li:not(.problem) { display: none; }
`;
