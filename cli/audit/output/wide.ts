import { describeStep, firstSteps } from '../../../shared/core/audit/first-steps.js';
import type { AuditedNode, AuditReport } from '../../../shared/core/audit/index.js';
import { describeObject } from '../../../shared/core/kube/object-ref.js';
import { KILL_COLUMNS, killRows } from '../../output/kills.js';
import { STATUS_STYLES } from '../../output/outcome.js';
import { table } from '../../output/table.js';
import { printable, type Style, styled } from '../../output/terminal.js';
import { leadOf } from './lead.js';
import { type Repeats, repeatsIn, worstFirst } from './order.js';
import { adviceLines, LEAD_STYLES, SEVERITY_STYLES } from './screen.js';
import { wrapped } from '../../output/wrap.js';
import {
  alerts,
  coveredShare,
  describeGone,
  describeNode,
  describeUnseen,
  GONE,
  limitFreeHeadline,
  statusWord,
  titleOf,
  verdictWord,
  ESTIMATE_NOTE,
  findingsHeadline,
  hasEstimates,
  headlines,
  NO_NODES,
  nodeHeadline,
  nodeNotes,
  victimRows,
} from './words.js';
import { placeOf } from '../../output/gaps.js';

const PROSE_COLUMNS = 110;
const VERDICT_STYLES: Readonly<Record<string, Style>> = {
  protected: 'green',
  'on-restart': 'cyan',
  'until-restart': 'yellow',
  exposed: 'red',
  'at-risk': 'red',
};

/** Everything, with the lead last, where the terminal leaves it in sight. */
export function toWide(report: AuditReport): string[] {
  const { namespaces, workloads, nodes, findings, kills = [] } = report;
  const namespaceRows = namespaces.map(({ name, status, coverage, message }) => [
    name,
    {
      text: statusWord(status, report),
      style: statusWord(status, report) === status ? STATUS_STYLES[status] : undefined,
    },
    coveredShare(coverage),
    message ?? '',
  ]);
  const workloadRows = workloads.map((workload) => [
    workload.namespace,
    workload.kind,
    workload.name,
    { text: verdictWord(workload), style: VERDICT_STYLES[verdictWord(workload)] },
    String(workload.pods),
    String(workload.limitFreeContainers),
  ]);
  const { sentence, tone, coverage } = leadOf(report);
  const blocks = [
    namespaces.length === 0 ? [] : table(['NAMESPACE', 'STATUS', 'COVERED', 'WHY'], namespaceRows),
    workloads.length === 0 ? [] : table(['NAMESPACE', 'KIND', 'NAME', 'VERDICT', 'PODS', 'LIMIT-FREE'], workloadRows),
    ...worstFirst(report).map(nodeBlock),
    nodes.length === 0 ? [NO_NODES] : hasEstimates(nodes) ? [ESTIMATE_NOTE] : [],
    kills.length === 0
      ? []
      : table(
          KILL_COLUMNS.map((title) => title.toUpperCase()),
          killRows(kills),
        ),
    ...repeatsIn(findings).map(findingBlock),
    describeGone(report).map((each) => printable(`${GONE}: ${each}`)),
    describeUnseen(report).map((each) => styled('yellow', `Not seen: ${each}`)),
    alerts(report).map((each) => styled('red', each)),
    [`${titleOf(report)}.`, ...headlines(report), ...limitFreeHeadline(report), findingsHeadline(report)].map(
      printable,
    ),
    [
      styled(LEAD_STYLES[tone], sentence),
      ...coverage,
      ...firstSteps(report).map((step, index) => printable(`${index + 1}. ${describeStep(step)}`)),
    ],
  ];
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ['', ...block]));
}

function nodeBlock(node: AuditedNode): string[] {
  const rows = victimRows(node);
  return [
    `${styled('bold', `Node ${node.name}`)}${printable(describeNode(node) && `, ${describeNode(node)}`)}: ${nodeHeadline(node)}`,
    ...nodeNotes(node),
    ...(rows.length === 0 ? [] : table(['#', 'VICTIMS NOW', 'AFTER RESTARTS'], rows)),
  ];
}

function findingBlock({ first, others }: Repeats): string[] {
  const { severity, rule } = first;
  return [
    `${styled(SEVERITY_STYLES[severity], severity)} ${rule}: ${styled('bold', describeObject(first))}`,
    ...adviceLines(first, PROSE_COLUMNS),
    ...others.flatMap(({ finding, message, command }) => [
      `  Likewise ${styled('bold', describeObject(finding))}${printable(finding.file ? ` at ${placeOf(finding)}` : '')}`,
      ...(message === undefined ? [] : wrapped(message, PROSE_COLUMNS, '    ')),
      ...(command === undefined ? [] : [`    ${printable(command)}`]),
    ]),
  ];
}
