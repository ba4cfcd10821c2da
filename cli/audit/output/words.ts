// The sentences that every format shares. They hold outside text as it came: each format escapes for itself.
import { groupBy } from '../../../shared/core/audit/group-by.js';
import {
  type AuditedNode,
  type AuditReport,
  type Finding,
  type Gap,
  SEVERITIES,
  VERDICTS,
  type Victim,
} from '../../../shared/core/audit/index.js';
import { formatBytes } from '../../../shared/core/audit/usage.js';
import { count } from '../../output/terminal.js';

const STATUSES = ['protected', 'held', 'foreign', 'invalid', 'pending', 'disabled'];

export const ESTIMATE_NOTE = '~ is an estimate from requests, where metrics.k8s.io gave no measurement.';
export const NO_NODES = 'No node or scheduled pod was seen, so there is no order of victims.';

/** Such as "2 protected, 1 held", in the order given and without the zeros. */
export function tallyOf(values: readonly string[], order: readonly string[]): string {
  const groups = groupBy(values, (value) => value);
  return [...new Set([...order, ...groups.keys()])]
    .flatMap((value) => (groups.has(value) ? `${groups.get(value)?.length} ${value}` : []))
    .join(', ');
}

export function headlines({ settings, totals, namespaces, workloads }: AuditReport): string[] {
  if (namespaces.length === 0)
    return ['No namespace is targeted. Pass --namespaces, or label one headroom.dev/system=true.'];
  const statuses = tallyOf(
    namespaces.map(({ status }) => status),
    STATUSES,
  );
  const verdicts = tallyOf(
    workloads.map(({ verdict }) => verdict),
    VERDICTS,
  );
  const limitFree = `${count(totals.limitFreeContainers, 'container')} without a memory limit`;
  return [
    `${count(totals.namespaces, 'namespace')} after a reconcile at ${settings.limit}: ${statuses}.`,
    ...(workloads.length === 0
      ? ['No workloads.']
      : [
          `${count(totals.workloads, 'workload')}: ${verdicts}.`,
          `${count(totals.limitFreeWorkloads, 'workload has', 'workloads have')} ${limitFree}.`,
        ]),
  ];
}

export function findingsHeadline(findings: readonly Finding[]): string {
  const counts = SEVERITIES.flatMap((severity) => {
    const amount = findings.filter((each) => each.severity === severity).length;
    return amount === 0 ? [] : count(amount, severity, severity === 'info' ? severity : undefined);
  });
  return findings.length === 0 ? 'No findings.' : `${count(findings.length, 'finding')}: ${counts.join(', ')}.`;
}

export function victimName({ namespace, name }: Victim): string {
  return `${namespace}/${name}`;
}

export function victimUse({ memoryBytes, estimated }: Victim): string {
  return `${estimated ? '~' : ''}${formatBytes(memoryBytes)}`;
}

function describeVictim(victim: Victim | undefined): string {
  if (victim === undefined) return '';
  return `${victimName(victim)} (${victimUse(victim)}, ${victim.qosClass}${victim.static ? ', static' : ''})`;
}

/** The two orders side by side: rank, now, after. */
export function victimRows({ victimsNow, victimsAfter }: AuditedNode): string[][] {
  return Array.from({ length: Math.max(victimsNow.length, victimsAfter.length) }, (_, index) => [
    String(index + 1),
    describeVictim(victimsNow[index]),
    describeVictim(victimsAfter[index]),
  ]);
}

export function nodeHeadline({ victimsNow, victimsAfter }: AuditedNode): string {
  return `${count(victimsNow.length, 'pod')} without a limit now, ${victimsAfter.length} after.`;
}

export function hasEstimates(nodes: readonly AuditedNode[]): boolean {
  return nodes.some(({ victimsNow }) => victimsNow.some(({ estimated }) => estimated));
}

/** Such as "chart.yaml:12"; empty for what came from a cluster. */
export function placeOf({ file, line }: Pick<Gap, 'file' | 'line'>): string {
  return [file, line].filter((part) => part !== undefined).join(':');
}

export function describeGap(gap: Gap): string {
  return `${gap.file === undefined ? '' : `${placeOf(gap)}: `}${gap.message}. ${gap.effect}`;
}
