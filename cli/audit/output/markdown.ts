import { describeStep, firstSteps } from '../../../shared/core/audit/first-steps.js';
import type { AuditedNode, AuditReport } from '../../../shared/core/audit/index.js';
import { describeObject } from '../../../shared/core/kube/object-ref.js';
import { KILL_COLUMNS, killRows } from '../../output/kills.js';
import { commandBlock, list, section, table, text } from '../../output/markdown.js';
import { leadOf } from './lead.js';
import { type Repeats, repeatsIn, splitNodes } from './order.js';
import {
  describeGone,
  describeNode,
  GONE,
  limitFreeHeadline,
  nodeRow,
  OTHER_NODE_COLUMNS,
  statusWord,
  titleOf,
  verdictWord,
  alerts,
  coveredShare,
  describeUnseen,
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

const NODES_IN_FULL = 10;

/** GitHub-flavoured, for a pull request or a job summary. */
export function toMarkdown(report: AuditReport): string {
  const { namespaces, workloads, nodes, findings, kills = [] } = report;
  const { sentence, coverage } = leadOf(report);
  const { shown, rest } = splitNodes(report, NODES_IN_FULL);
  const blocks = [
    '# Headroom audit',
    [`**${text(sentence)}**`, ...coverage].join(' '),
    ...section('Do first', [
      firstSteps(report)
        .map((step, index) => `${index + 1}. ${text(describeStep(step))}`)
        .join('\n'),
    ]),
    ...section('Summary', [
      list([
        ...alerts(report),
        ...headlines(report),
        ...limitFreeHeadline(report),
        findingsHeadline(report),
        `${titleOf(report)}.`,
      ]),
    ]),
    ...section('Not seen', [list(describeUnseen(report))]),
    ...section('Kills', [table(KILL_COLUMNS, killRows(kills))]),
    ...section('Findings', repeatsIn(findings).flatMap(findingBlocks)),
    ...section(GONE, [list(describeGone(report))]),
    ...section('Victims', [
      ...shown.flatMap(nodeBlocks),
      ...(rest.length === 0 ? [] : ['### The other nodes', table(OTHER_NODE_COLUMNS, rest.map(nodeRow))]),
      text(nodes.length === 0 ? NO_NODES : hasEstimates(nodes) ? ESTIMATE_NOTE : ''),
    ]),
    ...section('Namespaces', [
      table(
        ['Namespace', 'Status', 'Covered', 'Why'],
        namespaces.map(({ name, status, coverage, message }) => [
          name,
          statusWord(status, report),
          coveredShare(coverage),
          message ?? '',
        ]),
      ),
    ]),
    ...section('Workloads', [
      table(
        ['Namespace', 'Kind', 'Name', 'Verdict'],
        workloads.map((each) => [each.namespace, each.kind, each.name, verdictWord(each)]),
      ),
    ]),
  ];
  return blocks.join('\n\n');
}

function findingBlocks({ first, others }: Repeats): string[] {
  const { severity, rule, message, mend, command } = first;
  const place = placeOf(first);
  const likewise = others.map(({ finding, message }) =>
    [describeObject(finding), finding.file && ` at ${placeOf(finding)}`, message && `: ${message}`]
      .filter(Boolean)
      .join(''),
  );
  return [
    `### ${severity}: ${text(describeObject(first))}${others.length === 0 ? '' : ` and ${others.length} more`}`,
    `\`${rule}\`${place === '' ? '' : ` at ${text(place)}`}: ${text(message)}`,
    `**Fix:** ${text(mend)}`,
    commandBlock(command),
    ...(others.length === 0
      ? []
      : ['Likewise:', list(likewise), commandBlock(...new Set(others.map((each) => each.command)))]),
  ];
}

function nodeBlocks(node: AuditedNode): string[] {
  return [
    `### ${text(node.name)}${text(describeNode(node) && `, ${describeNode(node)}`)}`,
    text([nodeHeadline(node), ...nodeNotes(node)].join(' ')),
    table(['Rank', 'Now', 'After restarts'], victimRows(node)),
  ];
}
