// The parts of the whole report, which the terminal, Markdown and HTML share.
import { groupBy } from '../../../shared/core/base/group-by.js';
import type { AuditedNode, AuditReport, Finding, Severity } from '../../../shared/core/audit/index.js';
import { describeObject } from '../../../shared/core/kube/object-ref.js';
import { type Block, command, list, section, type Section, table, text } from '../../output/blocks.js';
import { placeOf } from '../../output/gaps.js';
import { KILL_COLUMNS, killRows } from '../../output/kills.js';
import { STATUS_STYLES } from '../../output/outcome.js';
import type { Style } from '../../output/terminal.js';
import { type Repeats, repeatsIn, splitNodes } from './order.js';
import {
  coveredShare,
  describeGone,
  describeNode,
  ESTIMATE_NOTE,
  GONE,
  hasEstimates,
  KERNEL_NOTE,
  KILLER_TITLES,
  killerRows,
  NO_NODES,
  nodeHeadline,
  nodeNotes,
  nodeRow,
  OTHER_NODE_COLUMNS,
  statusWord,
  verdictTally,
  verdictWord,
  victimRows,
} from './words.js';

export const SEVERITY_STYLES: Readonly<Record<Severity, Style>> = { error: 'red', warning: 'yellow', info: 'cyan' };

const RANKS_SHOWN = 5;

const VERDICT_STYLES: Readonly<Record<string, Style>> = {
  protected: 'green',
  'on-restart': 'cyan',
  'until-restart': 'yellow',
  exposed: 'red',
  'at-risk': 'red',
};

export function killsSection({ kills = [] }: AuditReport): Section[] {
  return section('Kills', table(KILL_COLUMNS, killRows(kills)));
}

export function baselineSection(report: AuditReport): Section[] {
  return section(
    'Baseline',
    table(
      [GONE],
      describeGone(report).map((each) => [each]),
    ),
  );
}

export function findingsSection({ findings }: AuditReport): Section[] {
  return section('Findings', repeatsIn(findings).flatMap(findingSection));
}

function findingSection({ first, others }: Repeats): Section[] {
  const likewise = others.flatMap(({ finding, message, command: own }) => [
    ...text(
      `Likewise ${describeObject(finding)}${finding.file ? ` at ${placeOf(finding)}` : ''}${message ? `: ${message}` : ''}`,
    ),
    ...command(own),
  ]);
  const title = `${first.severity} ${first.rule}: ${describeObject(first)}`;
  return section(title, [...adviceOf(first), ...likewise], SEVERITY_STYLES[first.severity]);
}

export function adviceOf(finding: Finding): Block[] {
  const place = placeOf(finding);
  return [...text(`${place && `${place}: `}${finding.message}`), ...text(finding.mend), ...command(finding.command)];
}

/** The worst `inFull` nodes have a section each, and the others a row. */
export function victimsSection(report: AuditReport, inFull: number): Section[] {
  const { nodes } = report;
  const { shown, rest } = splitNodes(report, inFull);
  return section('Victims', [
    ...shown.flatMap(nodeSection),
    ...section('The other nodes', table(OTHER_NODE_COLUMNS, rest.map(nodeRow))),
    ...text(nodes.length === 0 ? NO_NODES : hasEstimates(nodes) ? ESTIMATE_NOTE : undefined),
    ...text(nodes.some(({ killers }) => killers.kernel.length > 0) ? KERNEL_NOTE : undefined),
  ]);
}

function nodeSection(node: AuditedNode): Section[] {
  return section(`Node ${node.name}${describeNode(node) && `, ${describeNode(node)}`}`, [
    ...list([...nodeHeadline(node), ...nodeNotes(node)]),
    ...table(['Rank', 'Talos now', 'After restarts'], victimRows(node)),
    ...table(['Rank', KILLER_TITLES.eviction, KILLER_TITLES.kernel], killerRows(node, RANKS_SHOWN)),
  ]);
}

export function namespacesSection(report: AuditReport): Section[] {
  const workloadsIn = groupBy(report.workloads, ({ namespace }) => namespace);
  const rows = report.namespaces.map(({ name, status, coverage, message }) => {
    const word = statusWord(status, report);
    const outlook = { text: word, style: word === status ? STATUS_STYLES[status] : undefined };
    return [name, coveredShare(coverage), outlook, verdictTally(workloadsIn.get(name) ?? []) || 'none', message ?? ''];
  });
  return section('Namespaces', table(['Namespace', 'Covered now', 'After a reconcile', 'Workloads', 'Why'], rows));
}

export function workloadsSection({ workloads }: AuditReport): Section[] {
  const rows = workloads.map((each) => [
    each.namespace,
    each.kind,
    each.name,
    { text: verdictWord(each), style: VERDICT_STYLES[verdictWord(each)] },
    String(each.pods),
    String(each.limitFreeContainers),
  ]);
  return section('Workloads', table(['Namespace', 'Kind', 'Name', 'Verdict', 'Pods', 'Limit-free containers'], rows));
}
