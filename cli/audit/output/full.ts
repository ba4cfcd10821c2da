import { describeStep, firstSteps } from '../../../shared/core/audit/first-steps.js';
import type { AuditReport } from '../../../shared/core/audit/index.js';
import { type Block, list, section, text } from '../../output/blocks.js';
import * as markdown from '../../output/markdown.js';
import { toScreen } from '../../output/screen.js';
import { LEAD_STYLES, leadOf } from './lead.js';
import {
  baselineSection,
  findingsSection,
  killsSection,
  namespacesSection,
  victimsSection,
  workloadsSection,
} from './sections.js';
import { alerts, describeUnseen, findingsHeadline, headlines, limitFreeHeadline, titleOf } from './words.js';

const NODES_IN_MARKDOWN = 10;

export function toMarkdown(report: AuditReport): string {
  return markdown.toMarkdown(section('Headroom audit', [...leadBlocks(report), ...details(report, NODES_IN_MARKDOWN)]));
}

/** What matters most comes last, where the terminal leaves it in sight. */
export function toWide(report: AuditReport): string[] {
  return toScreen([...details(report, Infinity).toReversed(), ...leadBlocks(report)]);
}

function leadBlocks(report: AuditReport): Block[] {
  const { sentence, tone, coverage } = leadOf(report);
  return [
    ...text(sentence, LEAD_STYLES[tone]),
    ...list(coverage),
    ...section('Do first', list(firstSteps(report).map(describeStep), { isOrdered: true })),
  ];
}

function details(report: AuditReport, nodesInFull: number): Block[] {
  const counts = [...headlines(report), ...limitFreeHeadline(report), findingsHeadline(report), `${titleOf(report)}.`];
  return [
    ...section('Summary', [...alerts(report).flatMap((each) => text(each, 'red')), ...list(counts)]),
    ...section('Not seen', list(describeUnseen(report)), 'yellow'),
    ...killsSection(report),
    ...findingsSection(report),
    ...baselineSection(report),
    ...victimsSection(report, nodesInFull),
    ...namespacesSection(report),
    ...workloadsSection(report),
  ];
}
