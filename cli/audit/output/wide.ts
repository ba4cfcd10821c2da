import type { AuditedNode, AuditReport, Finding } from '../../../shared/core/audit/index.js';
import { describeSubject } from '../../../shared/core/audit/subject.js';
import { STATUS_STYLES } from '../../output/outcome.js';
import { table } from '../../output/table.js';
import { printable, type Style, styled } from '../../output/terminal.js';
import { adviceLines, SEVERITY_STYLES } from './screen.js';
import {
  describeGap,
  ESTIMATE_NOTE,
  findingsHeadline,
  hasEstimates,
  headlines,
  NO_NODES,
  nodeHeadline,
  victimRows,
} from './words.js';

const PROSE_COLUMNS = 110;
const VERDICT_STYLES: Readonly<Record<string, Style>> = { protected: 'green', 'on-restart': 'cyan', exposed: 'red' };

/** Everything, with the totals last, where the terminal leaves them in sight. */
export function toWide(report: AuditReport): string[] {
  const { namespaces, workloads, nodes, findings, gaps } = report;
  const namespaceRows = namespaces.map(({ name, status, message }) => [
    name,
    { text: status, style: STATUS_STYLES[status] },
    message ?? '',
  ]);
  const workloadRows = workloads.map(({ namespace, kind, name, verdict, pods, limitFreeContainers }) => [
    namespace,
    kind,
    name,
    { text: verdict, style: VERDICT_STYLES[verdict] },
    String(pods),
    String(limitFreeContainers),
  ]);
  const blocks = [
    namespaces.length === 0 ? [] : table(['NAMESPACE', 'STATUS', 'WHY'], namespaceRows),
    workloads.length === 0 ? [] : table(['NAMESPACE', 'KIND', 'NAME', 'VERDICT', 'PODS', 'LIMIT-FREE'], workloadRows),
    ...nodes.map(nodeBlock),
    nodes.length === 0 ? [NO_NODES] : hasEstimates(nodes) ? [ESTIMATE_NOTE] : [],
    ...findings.map(findingBlock),
    gaps.map((gap) => styled('yellow', `Not seen: ${describeGap(gap)}`)),
    [...headlines(report), findingsHeadline(findings)].map(printable),
  ];
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ['', ...block]));
}

function nodeBlock(node: AuditedNode): string[] {
  const rows = victimRows(node);
  return [
    `${styled('bold', `Node ${node.name}`)}${printable(node.osImage ? `, ${node.osImage}` : '')}: ${nodeHeadline(node)}`,
    ...(node.note === undefined ? [] : [node.note]),
    ...(rows.length === 0 ? [] : table(['#', 'VICTIMS NOW', 'AFTER RESTARTS'], rows)),
  ];
}

function findingBlock(finding: Finding): string[] {
  const { severity, rule } = finding;
  return [
    `${styled(SEVERITY_STYLES[severity], severity)} ${rule}: ${styled('bold', describeSubject(finding))}`,
    ...adviceLines(finding, PROSE_COLUMNS),
  ];
}
