import { groupBy } from '../../../shared/core/audit/group-by.js';
import type { AuditedNode, AuditReport, Finding, Gap, Victim } from '../../../shared/core/audit/index.js';
import { describeSubject } from '../../../shared/core/audit/subject.js';
import { table } from '../../output/table.js';
import { count, styled } from '../../output/terminal.js';
import { adviceLines, SEVERITY_STYLES, shortened, wrapped } from './screen.js';
import { findingsHeadline, headlines, victimName, victimUse } from './words.js';

const SCREEN_LINES = 24;
const SCREEN_COLUMNS = 80;
const NODES_SHOWN = 3;
const FEWEST_RULES_SHOWN = 3;

/** One screen, however large the cluster. */
export function toSummary(report: AuditReport, columns = SCREEN_COLUMNS): string[] {
  const { findings, nodes, gaps } = report;
  const width = Math.max(columns, SCREEN_COLUMNS);
  const [gravest] = findings;
  const above = [
    ...headlines(report).flatMap((line) => wrapped(line, width)),
    ...unseen(gaps, width),
    '',
    ...(nodes.length === 0 ? [] : [...firstVictims(nodes, width), '']),
  ];
  const below = [
    ...(gravest?.severity === 'error' ? ['', ...adviceLines(gravest, width)] : []),
    ...(gravest === undefined ? [] : ['']),
    `${findingsHeadline(findings)} --wide shows everything.`,
  ];
  return [...above, ...rulesTable(findings, SCREEN_LINES - above.length - below.length, width), ...below];
}

function unseen(gaps: readonly Gap[], width: number): string[] {
  const documents = gaps.filter(({ kind }) => kind === undefined).length;
  const what = [
    ...new Set(gaps.flatMap(({ kind }) => kind ?? [])),
    ...(documents === 0 ? [] : [count(documents, 'object')]),
  ];
  if (what.length === 0) return [];
  return wrapped(`Incomplete: could not read ${what.join(', ')}.`, width).map((line) => styled('yellow', line));
}

function firstVictims(nodes: readonly AuditedNode[], width: number): string[] {
  const shown = nodes.toSorted((a, b) => b.victimsNow.length - a.victimsNow.length).slice(0, NODES_SHOWN);
  const nodeWidth = Math.min(Math.max('NODE'.length, ...shown.map(({ name }) => name.length)), Math.floor(width / 5));
  const cellWidth = Math.floor((width - nodeWidth - 4) / 2);
  const cell = ([first]: readonly Victim[]): string => (first === undefined ? 'none' : victimCell(first, cellWidth));
  const isEstimated = shown.some(
    ({ victimsNow, victimsAfter }) => victimsNow[0]?.estimated || victimsAfter[0]?.estimated,
  );
  const notes = [
    ...(nodes.length > shown.length ? [`And ${count(nodes.length - shown.length, 'more node')}.`] : []),
    ...(isEstimated ? ['~ is estimated from requests.'] : []),
  ];
  return [
    ...table(
      ['NODE', 'FIRST VICTIM NOW', 'AFTER RESTARTS'],
      shown.map((node) => [shortened(node.name, nodeWidth), cell(node.victimsNow), cell(node.victimsAfter)]),
    ),
    ...(notes.length === 0 ? [] : [notes.join(' ')]),
  ];
}

/** Where room is short, the namespace goes before the name does. */
function victimCell(victim: Victim, width: number): string {
  const room = width - victimUse(victim).length - 1;
  return `${shortened(victimName(victim).length > room ? victim.name : victimName(victim), room)} ${victimUse(victim)}`;
}

function rulesTable(findings: readonly Finding[], height: number, width: number): string[] {
  const groups = [...groupBy(findings, ({ rule }) => rule).values()];
  if (groups.length === 0) return [];
  const shown = groups.length < height ? groups : groups.slice(0, Math.max(height - 2, FEWEST_RULES_SHOWN));
  const objectWidth = width - 'SEVERITY'.length - Math.max(...shown.map(([{ rule }]) => rule.length)) - 4;
  const rows = shown.map(([first, ...others]) => {
    const more = others.length === 0 ? '' : ` +${others.length}`;
    const room = objectWidth - more.length;
    const object = describeSubject(first);
    return [
      { text: first.severity, style: SEVERITY_STYLES[first.severity] },
      first.rule,
      shortened(object.length > room ? object.slice(first.kind.length + 1) : object, room) + more,
    ];
  });
  const hidden = groups.length - shown.length;
  return [
    ...table(['SEVERITY', 'RULE', 'OBJECT'], rows),
    ...(hidden === 0 ? [] : [`And ${count(hidden, 'more rule')}.`]),
  ];
}
