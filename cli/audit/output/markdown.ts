import type { AuditedNode, AuditReport, Finding } from '../../../shared/core/audit/index.js';
import { describeSubject } from '../../../shared/core/audit/subject.js';
import { printable } from '../../output/terminal.js';
import {
  describeGap,
  ESTIMATE_NOTE,
  findingsHeadline,
  hasEstimates,
  headlines,
  NO_NODES,
  nodeHeadline,
  placeOf,
  victimRows,
} from './words.js';

/** GitHub-flavoured, for a pull request or a job summary. */
export function toMarkdown(report: AuditReport): string {
  const { namespaces, workloads, nodes, findings, gaps } = report;
  const blocks = [
    '# Headroom audit',
    list([...headlines(report), findingsHeadline(findings)]),
    ...section('Not seen', [list(gaps.map(describeGap))]),
    ...section('Findings', findings.flatMap(findingBlocks)),
    ...section('Victims', [
      ...nodes.flatMap(nodeBlocks),
      text(nodes.length === 0 ? NO_NODES : hasEstimates(nodes) ? ESTIMATE_NOTE : ''),
    ]),
    ...section('Namespaces', [
      table(
        ['Namespace', 'Status', 'Why'],
        namespaces.map(({ name, status, message }) => [name, status, message ?? '']),
      ),
    ]),
    ...section('Workloads', [
      table(
        ['Namespace', 'Kind', 'Name', 'Verdict'],
        workloads.map(({ namespace, kind, name, verdict }) => [namespace, kind, name, verdict]),
      ),
    ]),
  ];
  return blocks.join('\n\n');
}

function findingBlocks(finding: Finding): string[] {
  const { severity, rule, message, mend, command } = finding;
  const place = placeOf(finding);
  return [
    `### ${severity}: ${text(describeSubject(finding))}`,
    `\`${rule}\`${place === '' ? '' : ` at ${text(place)}`}: ${text(message)}`,
    `**Mend:** ${text(mend)}`,
    // One line that begins with a program's name cannot close the fence.
    command === undefined ? '' : `\`\`\`sh\n${printable(command)}\n\`\`\``,
  ];
}

function nodeBlocks(node: AuditedNode): string[] {
  return [
    `### ${text(node.name)}${node.osImage ? `, ${text(node.osImage)}` : ''}`,
    text(`${nodeHeadline(node)} ${node.note ?? ''}`.trimEnd()),
    table(['Rank', 'Now', 'After restarts'], victimRows(node)),
  ];
}

function section(title: string, blocks: readonly string[]): string[] {
  const filled = blocks.filter((block) => block !== '');
  return filled.length === 0 ? [] : [`## ${title}`, ...filled];
}

function list(items: readonly string[]): string {
  // A file's name may begin like a list of its own.
  return items.map((item) => `- ${text(item).replace(/^\s*(\d*)([-+]|(?<=\d)[.)])/, '$1\\$2')}`).join('\n');
}

function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return '';
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.map(text).join(' | ')} |`).join('\n');
}

/** Outside text on one line, with nothing left that could begin markup or a link. */
function text(outside: string): string {
  return printable(outside).replace(/[\\`*_[\]<>|~&#$@]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}
