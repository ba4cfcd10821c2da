// The sentences that every format shares. They hold outside text as it came: each format escapes for itself.
import type { Coverage } from '../../../shared/core/kube/coverage.js';
import { describeSuggestion } from '../../../shared/core/protect/suggest.js';
import { groupBy } from '../../../shared/core/base/group-by.js';
import {
  type AuditedNode,
  type AuditedWorkload,
  type AuditReport,
  SEVERITIES,
  VERDICTS,
  type Victim,
} from '../../../shared/core/audit/index.js';
import { describeObject } from '../../../shared/core/kube/object-ref.js';
import { formatBytes } from '../../../shared/core/kube/pod-metrics.js';
import { isFirstKnown } from '../../../shared/core/analysis/victims.js';
import { STATUSES } from '../../../shared/core/kube/identity.js';
import { killsHeadline } from '../../output/kills.js';
import { count } from '../../../shared/core/base/text.js';
import { describeGap } from '../../output/gaps.js';
import type { PodName } from '../../../shared/core/analysis/killers.js';

export const ESTIMATE_NOTE = '~ is an estimate from requests, where there was no measurement.';
const UNKNOWN_ORDER = 'No pod here is measured, so the order is unknown; --kubelet-stats measures them.';
export const ANY_CGROUP = 'ANY CGROUP, the kubelet too';
export const GONE = 'In the baseline, but no longer found';
export const NO_NODES = 'No node or scheduled pod was seen, so there is no order of victims.';

/** Such as "2 protected, 1 held", in the order given and without the zeros. */
function tallyOf(values: readonly string[], order: readonly string[]): string {
  const groups = groupBy(values, (value) => value);
  return [...new Set([...order, ...groups.keys()])]
    .flatMap((value) => (groups.has(value) ? `${groups.get(value)?.length} ${value}` : []))
    .join(', ');
}

/** A workload that is protected only by a default that is gone must not look safe. */
export function verdictWord({ verdict, losesLimit }: AuditedWorkload): string {
  return verdict === 'protected' && losesLimit ? 'until-restart' : verdict;
}

export function verdictTally(workloads: readonly AuditedWorkload[]): string {
  return tallyOf(workloads.map(verdictWord), VERDICTS);
}

/** Such as "Audit of the cluster prod at 2026-03-01T10:00:00Z". */
export function titleOf({ cluster, time }: AuditReport): string {
  return `Audit of ${cluster ? `the cluster ${cluster.name}` : 'files'}${time ? ` at ${time}` : ''}`;
}

/** The counts behind the lead. */
export function headlines(report: AuditReport): string[] {
  const { settings, totals, namespaces, workloads, suggested = [], unrendered = [] } = report;
  const notRendered = [...groupBy(unrendered, ({ kind }) => kind)].map(([kind, { length }]) => count(length, kind));
  const unjudged = unrendered.length === 0 ? [] : [`Not rendered, so not judged: ${notRendered.join(', ')}.`];
  if (namespaces.length === 0) return [...unjudged, ...describeSuggestion(suggested)];
  const best = statusWord('protected', report);
  const statuses = tallyOf(
    namespaces.map(({ status }) => (status === 'protected' ? best : status)),
    [best, ...STATUSES, 'disabled'],
  );
  return [
    `${count(totals.namespaces, 'namespace')} after a reconcile at ${settings.limit}: ${statuses}.`,
    ...(workloads.length === 0 ? [] : [`${count(totals.workloads, 'workload')}: ${verdictTally(workloads)}.`]),
    ...unjudged,
  ];
}

/** Where Talos kills any cgroup, or a workload is out of sight, a default is not known to protect. */
export function statusWord(status: string, report: AuditReport): string {
  const isUnsure = (): boolean =>
    report.unrendered !== undefined || report.nodes.some(({ killsAnyCgroup }) => killsAnyCgroup);
  return status === 'protected' && isUnsure() ? 'with the default' : status;
}

export function limitFreeHeadline({ totals }: AuditReport): string[] {
  const containers = `${count(totals.limitFreeContainers, 'container')} without a memory limit`;
  return totals.workloads === 0
    ? []
    : [`${count(totals.limitFreeWorkloads, 'workload has', 'workloads have')} ${containers}.`];
}

/** What must not be missed, whatever is targeted. */
export function alerts({ nodes, kills = [] }: AuditReport): string[] {
  const danger = (when: AuditedNode['killsAnyCgroup'], words: string): string[] => {
    const [first, ...others] = nodes.filter(({ killsAnyCgroup }) => killsAnyCgroup === when);
    const more = others.length === 0 ? '' : ` and ${count(others.length, 'more node')}`;
    return first ? [`Danger: ${words} kill any cgroup on ${first.name}${more}, limit or not.`] : [];
  };
  return [
    ...danger('now', 'Talos can'),
    ...danger('after', 'after the restarts, Talos could'),
    ...(kills.length === 0 ? [] : [`${killsHeadline(kills)} See "headroom kills".`]),
  ];
}

export function findingsHeadline({ findings, baseline }: AuditReport): string {
  const counts = SEVERITIES.flatMap((severity) => {
    const amount = findings.filter((each) => each.severity === severity).length;
    return amount === 0 ? [] : count(amount, severity, severity === 'info' ? severity : undefined);
  });
  const noun = baseline ? 'new finding' : 'finding';
  const found = findings.length === 0 ? `No ${noun}s.` : `${count(findings.length, noun)}: ${counts.join(', ')}.`;
  return baseline ? `${found} The baseline accepts ${baseline.accepted.length}.` : found;
}

/** The baseline's entries that no longer occur. */
export function describeGone({ baseline }: AuditReport): string[] {
  return (baseline?.gone ?? []).map(
    (each) => `${each.rule} of ${describeObject(each)}${each.container ? `, container ${each.container}` : ''}`,
  );
}

export function victimName({ namespace, name }: Victim): string {
  return `${namespace}/${name}`;
}

export function victimUse({ memoryBytes, estimated }: Victim): string {
  return `${estimated ? '~' : ''}${formatBytes(memoryBytes)}`;
}

function describeVictim(victim: Victim): string {
  return `${victimName(victim)} (${victimUse(victim)}, ${victim.qosClass}${victim.static ? ', static' : ''})`;
}

/** The two orders side by side: rank, now, after. */
export function victimRows({ victimsNow, victimsAfter, orderUnknown, killsAnyCgroup }: AuditedNode): string[][] {
  const column = (victims: readonly Victim[]): string[] =>
    victims.length === 0 && killsAnyCgroup ? [ANY_CGROUP] : victims.map(describeVictim);
  const [now, after] = [column(victimsNow), column(victimsAfter)];
  return Array.from({ length: Math.max(now.length, after.length) }, (_, index) => [
    orderUnknown ? '?' : String(index + 1),
    now[index] ?? '',
    after[index] ?? '',
  ]);
}

export function nodeNotes({ note, orderUnknown, unmeasured, killers }: AuditedNode): string[] {
  const isPartial = unmeasured !== undefined && killers.eviction.length + killers.kernel.length > 0;
  return [
    ...(note === undefined ? [] : [note]),
    ...(orderUnknown ? [UNKNOWN_ORDER] : []),
    ...(isPartial
      ? [
          `The kubelet's and the kernel's orders are incomplete, as ${count(unmeasured, 'pod is', 'pods are')} unmeasured.`,
        ]
      : []),
  ];
}

export const KERNEL_NOTE =
  "The kernel's order takes each container for one process, so a container of many dies later than it shows.";
export const KILLER_TITLES = { eviction: "The kubelet's eviction", kernel: 'The kernel' } as const;

export function podName(pod: PodName | undefined): string {
  return pod === undefined ? '' : `${pod.namespace}/${pod.pod}`;
}

/** The first few of the two orders side by side. */
export function killerRows({ killers: { eviction, kernel } }: AuditedNode, few: number): string[][] {
  const length = Math.min(few, Math.max(eviction.length, kernel.length));
  return Array.from({ length }, (_, index) => [String(index + 1), podName(eviction[index]), podName(kernel[index])]);
}

/** Such as "control plane, 62.8Gi, Talos (v1.13.6)". */
export function describeNode({ controlPlane, memoryBytes, osImage }: AuditedNode): string {
  return [controlPlane && 'control plane', memoryBytes && formatBytes(memoryBytes), osImage].filter(Boolean).join(', ');
}

export function nodeSize({ memoryBytes }: AuditedNode): string {
  return memoryBytes === undefined ? '-' : formatBytes(memoryBytes);
}

export function nodeHeadline({ victimsNow, victimsAfter, killers }: AuditedNode): string[] {
  return killers.talos ? [`${count(victimsNow.length, 'pod')} without a limit now, ${victimsAfter.length} after.`] : [];
}

export function hasEstimates(nodes: readonly AuditedNode[]): boolean {
  return nodes.some(({ victimsNow }) => victimsNow.some(({ estimated }) => estimated));
}

/** All that the audit could not see, in sentences. */
export function describeUnseen({ gaps, unchecked = [] }: AuditReport): string[] {
  return [...gaps.map(describeGap), ...unchecked.map(({ message }) => `${message}.`)];
}

export function coveredShare(coverage: Coverage | undefined): string {
  return coverage?.pods ? `${coverage.covered}/${coverage.pods}` : '-';
}

export const OTHER_NODE_COLUMNS = [
  'Node',
  'Size',
  'OS',
  'Victims now',
  'After restarts',
  'First victim now',
  'Evicted first',
  "The kernel's first",
];

/** A node in one row. */
export function nodeRow(node: AuditedNode): string[] {
  const { name, osImage = '', victimsNow, victimsAfter, killsAnyCgroup, killers } = node;
  const [first] = victimsNow;
  const amount = ({ length }: readonly Victim[]): string =>
    length === 0 && killsAnyCgroup ? ANY_CGROUP : String(length);
  const victim = first && isFirstKnown(victimsNow, node) ? describeVictim(first) : first ? 'unknown' : '';
  return [
    name,
    nodeSize(node),
    osImage,
    amount(victimsNow),
    amount(victimsAfter),
    victim,
    podName(killers.eviction[0]),
    podName(killers.kernel[0]),
  ];
}
