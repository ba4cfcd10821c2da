import { isSame, type LocalObjectRef } from '../../shared/core/kube/owners.js';
import { OPERATORS_PODS } from '../../shared/core/protect/blocked.js';
import { describeObject, type ObjectRef } from '../../shared/core/kube/object-ref.js';
import { UPGRADE } from '../../shared/core/kube/talos.js';
import { groupBy } from '../../shared/core/base/group-by.js';
import { NO_PODS } from '../../shared/core/kube/coverage.js';
import type { Node } from '../../shared/core/kube/node.js';
import { describeBlocker, describeDefaultedPods } from '../../shared/core/protect/explain.js';
import type { NamespaceStatus } from '../../shared/core/protect/status.js';
import { STATUS_STYLES } from './outcome.js';
import { table } from './table.js';

const SHOWN = 5;

export function statusTable(namespaces: readonly NamespaceStatus[]): string[] {
  const hasOwnLimits = namespaces.some(({ configured }) => configured?.source !== '--limit');
  const hasCoverage = namespaces.some(({ coverage }) => coverage?.pods);
  const rows = namespaces.map(({ name, coverage, status, standing, configured, reason, ifEnforced, mend, before }) => [
    name,
    { text: status, style: STATUS_STYLES[status] },
    standing ?? '-',
    ...(hasCoverage ? [coverage === undefined ? '?' : `${coverage.covered}/${coverage.pods}`] : []),
    ...(hasOwnLimits
      ? [configured?.source === '--limit' ? `--limit ${configured.limit}` : (configured?.source ?? '')]
      : []),
    ifEnforced === undefined ? (reason ?? '') : `would be ${ifEnforced}`,
    mend === undefined ? '' : `${before === undefined ? '' : 'fix the blocker, then: '}${mend}`,
  ]);
  return table(
    [
      'NAMESPACE',
      'STATUS',
      'LIMIT',
      ...(hasCoverage ? ['COVERED'] : []),
      ...(hasOwnLimits ? ['SETTING'] : []),
      'REASON',
      'FIX',
    ],
    rows,
  );
}

/** What does not fit in a row. Not yet printable. */
export function statusDetails(namespace: NamespaceStatus): string[] {
  const { name, reason, message, blockers, before, ifEnforced, acknowledge, defaultedPods } = namespace;
  if (reason === undefined || reason === 'AwaitingScan' || ifEnforced === 'protected') return [];
  const lines = blockers.map(
    (blocker) =>
      `${describeBlocker(blocker)}${blocker.pods?.length ? `; pods: ${firstFew(blocker.pods).join(', ')}` : ''}`,
  );
  const causes =
    before === undefined
      ? [message ?? '', ...firstFew(lines.filter((_, index) => index > 0 || ifEnforced !== 'held'))]
      : [...firstFew(lines), `To fix it, ${before}.`];
  const tripping = defaultedPods ? Object.values(describeDefaultedPods(defaultedPods)) : [];
  const commit = acknowledge && [
    'To acknowledge it in git, add this line under settings.acknowledge:',
    `  - ${JSON.stringify(acknowledge)}`,
  ];
  return [
    `${name}:`,
    ...[...causes, ...perPodLines(namespace), ...tripping, ...(commit || [])].map((line) => `  ${line}`),
    '',
  ];
}

function subjectOf(entry: LocalObjectRef): string {
  return isSame(entry, OPERATORS_PODS) ? 'Any pod that no built-in workload makes' : `${entry.kind} ${entry.name}`;
}

function perPodLines({ status, limit, uncovered = [] }: NamespaceStatus): string[] {
  if (status !== 'held') return [];
  if (limit === undefined) return ['No new pod here gets a default, not from admit either.'];
  return [
    ...firstFew(uncovered.map((each) => `${subjectOf(each)} stays uncovered (${each.reason}): ${each.fix}.`)),
    `Where admit runs, it gives the ${uncovered.length > 0 ? 'other ' : ''}new pods a limit of ${limit}, or of their request.`,
  ];
}

/** Not yet printable. */
export function withoutPodsLines(workloads: readonly ObjectRef[]): string[] {
  if (workloads.length === 0) return [];
  return [...workloads.map((each) => `${describeObject(each)} ${NO_PODS.cause}.`), `  ${NO_PODS.fix}`, ''];
}

/** Not yet printable. */
export function nodesAtRiskLines(nodes: readonly Pick<Node, 'name' | 'osImage'>[]): string[] {
  if (nodes.length === 0) return [];
  return [
    'Once every pod there has a limit, Talos kills any cgroup on these nodes, the kubelet and etcd included:',
    ...[...groupBy(nodes, ({ osImage }) => osImage)].map(
      ([osImage, alike]) => `  ${osImage}: ${alike.map(({ name }) => name).join(', ')}`,
    ),
    `  ${UPGRADE}.`,
    '',
  ];
}

function firstFew(items: readonly string[]): string[] {
  return [...items.slice(0, SHOWN), ...(items.length > SHOWN ? [`and ${items.length - SHOWN} more`] : [])];
}
