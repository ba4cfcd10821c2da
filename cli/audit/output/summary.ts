import { nameOf } from '../../../shared/core/kube/kinds.js';
import { groupBy } from '../../../shared/core/base/group-by.js';
import type { AuditedNode, AuditReport, Finding, Gap, Victim } from '../../../shared/core/audit/index.js';
import { describeStep, firstSteps } from '../../../shared/core/audit/first-steps.js';
import { describeObject } from '../../../shared/core/kube/object-ref.js';
import { isFirstKnown } from '../../../shared/core/analysis/victims.js';
import { type Cell, table } from '../../output/table.js';
import { printable, type Style, styled } from '../../output/terminal.js';
import { count } from '../../../shared/core/base/text.js';
import { adviceOf, SEVERITY_STYLES } from './sections.js';
import { linesOf } from '../../output/screen.js';
import { shortened, wrapped } from '../../output/wrap.js';
import { LEAD_STYLES, leadOf } from './lead.js';
import { splitNodes } from './order.js';
import {
  alerts,
  ANY_CGROUP,
  describeGone,
  findingsHeadline,
  GONE,
  headlines,
  limitFreeHeadline,
  nodeSize,
  podName,
  titleOf,
  victimName,
  victimUse,
} from './words.js';
import { lacksHandler } from '../../../shared/core/audit/report.js';

const SCREEN_LINES = 24;
const SCREEN_COLUMNS = 80;
const NODES_SHOWN = 3;
const FEWEST_RULES_SHOWN = 2;

/** One screen, however large the cluster. Only dangers, the control plane and a stale baseline can make it longer. */
export function toSummary(report: AuditReport, columns = SCREEN_COLUMNS): string[] {
  const { findings, nodes, gaps, unchecked = [] } = report;
  const width = Math.max(columns, SCREEN_COLUMNS);
  const prose = (lines: readonly string[], style?: Style): string[] =>
    lines.flatMap((line) => wrapped(line, width)).map((line) => styled(style, line));
  const { sentence, tone, coverage } = leadOf(report);
  const steps = firstSteps(report).map((step, index) => {
    const room = width - `1. ${describeStep({ ...step, subject: '' })}`.length;
    return `${index + 1}. ${describeStep({ ...step, subject: shortened(step.subject, room) })}`;
  });
  const lead = [...prose([sentence], LEAD_STYLES[tone]), ...prose(coverage), ...prose(alerts(report), 'red')];
  const counts = [
    ...prose(headlines(report)),
    ...unseen(gaps, width),
    ...prose(unchecked.length === 0 ? [] : [`Not checked: ${unchecked.map(({ kind }) => nameOf(kind)).join(', ')}.`]),
  ];
  const victims = nodes.length === 0 ? [] : (lacksHandler(nodes) ? firstEvicted : firstVictims)(report, width);
  const gone = describeGone(report);
  const end = [
    ...(gone.length === 0 ? [] : [`${GONE}:`, ...gone.map((each) => `  ${printable(each)}`)]),
    ...prose([findingsHeadline(report), `${titleOf(report)}. --wide shows everything.`]),
  ];
  const joined = (...blocks: string[][]): string[] =>
    blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ['', ...block]));

  const rules = rulesTable(
    findings,
    SCREEN_LINES - joined([...lead, ...steps], counts, victims, end).length - 1,
    width,
  );
  const [gravest] = findings;
  const isAdvised = gravest?.severity === 'error' || gravest?.rule === 'not-rendered';
  const advice = isAdvised ? adviceOf(gravest).flatMap((block) => linesOf(block, width, '  ')) : [];
  const titled = steps.length === 0 ? [] : [styled('bold', 'Do first:'), ...steps];
  const layouts = [
    joined(lead, titled, [...counts, ...prose(limitFreeHeadline(report))], victims, rules, advice, end),
    joined([...lead, ...steps], counts, victims, rules, advice, end),
    joined([...lead, ...steps], counts, victims, rules, end),
  ];
  return (
    layouts.find(({ length }) => length <= SCREEN_LINES) ?? joined([...lead, ...steps, ...counts], victims, rules, end)
  );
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

function firstVictims(report: AuditReport, width: number): string[] {
  const { shown, rest } = splitNodes(report, NODES_SHOWN);
  const sizeWidth = Math.max('SIZE'.length, ...shown.map((node) => nodeSize(node).length));
  const nodeWidth = Math.min(Math.max('NODE'.length, ...shown.map(({ name }) => name.length)), Math.floor(width / 5));
  const cellWidth = Math.floor((width - nodeWidth - sizeWidth - 6) / 2);
  const cell = (node: AuditedNode, victims: readonly Victim[]): Cell => {
    if (node.killers.talos === undefined) return 'no handler';
    if (victims[0] === undefined) return node.killsAnyCgroup ? { text: ANY_CGROUP, style: 'red' } : 'none';
    return isFirstKnown(victims, node) ? victimCell(victims[0], cellWidth) : 'unknown';
  };
  const isEstimated = shown.some((node) =>
    [node.victimsNow, node.victimsAfter].some((victims) => victims[0]?.estimated && isFirstKnown(victims, node)),
  );
  const notes = [
    ...(rest.length > 0 ? [`And ${count(rest.length, 'more worker')}.`] : []),
    ...(shown.some(({ orderUnknown }) => orderUnknown)
      ? ['The order is unknown unless measured: --kubelet-stats.']
      : []),
    ...(isEstimated ? ['~ is estimated from requests.'] : []),
  ];
  return [
    ...table(
      ['NODE', 'SIZE', "TALOS'S FIRST VICTIM", 'AFTER RESTARTS'],
      shown.map((node) => [
        shortened(node.name, nodeWidth),
        nodeSize(node),
        cell(node, node.victimsNow),
        cell(node, node.victimsAfter),
      ]),
    ),
    ...(notes.length === 0 ? [] : wrapped(notes.join(' '), width)),
  ];
}

function firstEvicted(report: AuditReport, width: number): string[] {
  const { shown, rest } = splitNodes(report, NODES_SHOWN);
  const nodeWidth = Math.floor(width / 5);
  const cell = (node: AuditedNode, killer: 'eviction' | 'kernel'): string =>
    shortened(podName(node.killers[killer][0]), Math.floor((width - nodeWidth - 13) / 2)) ||
    (node.unmeasured ? 'unknown' : 'none');
  const rows = shown.map((node) => [
    shortened(node.name, nodeWidth),
    nodeSize(node),
    cell(node, 'eviction'),
    cell(node, 'kernel'),
  ]);
  return [
    ...table(['NODE', 'SIZE', 'EVICTED FIRST', "THE KERNEL'S FIRST"], rows),
    ...(rest.length > 0 ? [`And ${count(rest.length, 'more worker')}.`] : []),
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
    const object = describeObject(first);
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
