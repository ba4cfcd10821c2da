export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1a2029; --quiet: #5b6573; --line: #dde1e7;
  --green: #17785a; --red: #c23b32; --amber: #935f00; --blue: #2563c4; --violet: #7048b8; --grey: #667080;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11151b; --card: #1a2029; --ink: #e5e9ef; --quiet: #98a3b3; --line: #2d3541;
    --green: #4fc79d; --red: #f2867d; --amber: #e5b04c; --blue: #7db1fa; --violet: #b79af2; --grey: #98a3b3;
  }
}
[data-tone] { --tone: var(--grey); }
[data-tone='protected'], [data-tone='good'] { --tone: var(--green); }
[data-tone='exposed'], [data-tone='bad'], [data-tone='at-risk'], [data-tone='error'], [data-tone='invalid'] { --tone: var(--red); }
[data-tone='warning'], [data-tone='mixed'], [data-tone='until-restart'], [data-tone='held'], [data-tone='foreign'] { --tone: var(--amber); }
[data-tone='spare'] { --tone: var(--line); }
[data-tone='on-restart'], [data-tone='system'], [data-tone='info'] { --tone: var(--blue); }
[data-tone='static'] { --tone: var(--violet); }

* { box-sizing: border-box; margin: 0; padding: 0; }
[hidden], p:empty { display: none !important; }
html { scroll-padding-top: 72px; }
body { background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, Helvetica, Arial, sans-serif; }
main, .top { padding-inline: max(20px, (100% - 1160px) / 2); }
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 20px; padding-block: 20px 48px; overflow-wrap: anywhere; }
section { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; }
h1 { font-size: 19px; }
h2 { font-size: 17px; }
h3, figcaption { font-size: 14px; font-weight: 700; }
ol, ul { list-style: none; }
a { color: var(--blue); text-decoration: none; }
code, pre { font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace; }
.quiet { color: var(--quiet); font-weight: 400; }
summary { color: var(--blue); cursor: pointer; margin-block: 4px; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 14px 18px; }
.heading { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; }
.badge {
  padding: 1px 8px; border-radius: 9px; font-size: 12px; font-weight: 600; white-space: nowrap;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 12%, transparent);
}

.top {
  position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; align-items: baseline; gap: 6px 16px;
  padding-block: 11px; background: var(--card); border-bottom: 1px solid var(--line);
}
nav { display: flex; gap: 16px; margin-left: auto; }
#filter {
  width: 270px; padding: 6px 10px; font: inherit; color: inherit;
  background: var(--page); border: 1px solid var(--line); border-radius: 7px;
}
.lead { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); gap: 12px 48px; border-left: 5px solid var(--tone); }
.lead h2 { font-size: 20px; line-height: 1.3; margin-bottom: 6px; }
.lead ol { list-style: decimal; padding-left: 20px; }
.gaps { border-color: var(--tone); }
.gaps h2 { color: var(--tone); font-size: 14px; }

.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); gap: 12px; }
.bars { display: grid; grid-template-columns: 44px 1fr; align-items: center; gap: 6px; margin-block: 10px; }
.bars svg { width: 100%; height: 30px; }
.bars rect { fill: var(--tone); stroke: var(--card); stroke-width: 2; }
.bars text { fill: var(--card); font-weight: 700; text-anchor: middle; dominant-baseline: central; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; font-size: 13px; }
.legend li::before {
  content: ''; display: inline-block; width: 9px; height: 9px; margin-right: 6px;
  border-radius: 2px; background: var(--tone);
}

.node { display: grid; grid-template-columns: 1fr 1fr; gap: 4px 36px; }
.node header { grid-column: 1 / -1; display: flex; flex-wrap: wrap; gap: 0 10px; }
.node .note { margin-left: auto; }
.node h4, th { color: var(--quiet); font-size: 11px; font-weight: 600; letter-spacing: 0.05em; text-transform: uppercase; }
.node h4 { padding-bottom: 2px; margin-bottom: 3px; border-bottom: 1px solid var(--line); }
.node h4 b { float: right; }
.node li { display: grid; grid-template-columns: auto 1fr auto 44px 50px; align-items: center; gap: 8px; padding-block: 2px; font-size: 13px; }
.node li > :first-child { min-width: 14px; }
.node li > :first-child, .amount { white-space: nowrap; font-variant-numeric: tabular-nums; }
.node svg { width: 100%; height: 7px; fill: var(--grey); }
.node li:first-child svg { fill: var(--red); }
.node li:first-child { font-weight: 600; }
.node .killer { margin-top: 6px; }
.node .killer li { grid-template-columns: auto 1fr; }
#requests svg { width: 100%; min-width: 180px; height: 10px; }
#requests rect { fill: var(--tone); }
.qos { font-size: 12px; }
.amount { text-align: right; }
body:not(.filtering, :has(#all-victims:checked)) .rest, body:is(.filtering, :has(#all-victims:checked)) .cut { display: none; }
.filtering :is(.charts, .lead, .counts) { display: none; }

ul.card { padding-block: 0; }
.finding { display: grid; grid-template-columns: 88px minmax(0, 1fr); padding-block: 12px; }
.finding:not([hidden]) ~ .finding { border-top: 1px solid var(--line); }
.finding h3 .quiet { margin-left: 8px; font-size: 12px; }
.finding details li { padding: 3px 0 3px 14px; }
pre { margin-top: 6px; padding: 6px 10px; white-space: pre-wrap; user-select: all; background: var(--page); border-radius: 6px; }

.scrolls { overflow-x: auto; padding-block: 6px; }
table { width: 100%; border-collapse: collapse; overflow-wrap: normal; }
th, td { padding: 6px 20px 6px 0; text-align: left; vertical-align: baseline; }
td { border-top: 1px solid var(--line); }
#namespaces td:not(:last-child) { white-space: nowrap; }

@media (max-width: 860px) {
  .top { position: static; }
  .node, .finding { grid-template-columns: minmax(0, 1fr); gap: 10px; }
  .node li { grid-template-columns: auto 1fr auto 50px; }
  .node svg { display: none; }
  nav, .node .note { margin-left: 0; }
}
@media print {
  .top { position: static; }
  nav, input, label { display: none; }
  .node, .finding, figure { break-inside: avoid; }
}
`;
