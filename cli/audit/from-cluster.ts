import pMap from 'p-map';
import { type Cluster, type Query } from '../../shared/cluster/cluster.js';
import { canDoWithout, servedKinds } from '../../shared/cluster/read-evidence.js';
import { CUSTOM, isCustom, type Kind } from '../../shared/core/kube/kinds.js';
import { isExtraKind, type Unchecked, unchecked } from '../../shared/core/protect/extra-evidence.js';
import { gapIn } from '../../shared/core/audit/gaps.js';
import { ApiError } from '../../shared/cluster/api-error.js';
import { describeSubject } from '../../shared/core/audit/subject.js';
import { messageOf } from '../../shared/core/errors.js';
import { formatSelector } from '../../shared/core/kube/selector.js';
import type { Settings } from '../../shared/core/settings.js';
import { WORKLOAD_KINDS } from '../../shared/core/kube/workload.js';
import { withProgress } from '../output/progress.js';
import { readOptionalEvidence } from './optional-evidence.js';
import { type AuditSource, Snapshot } from './snapshot.js';

/** A short list costs less than the TLS handshake of a connection of its own. */
const PARALLEL_LISTS = 6;

/** The longest lists come first. */
function listsFor({ helmReleaseSelector }: Settings): Map<Kind, Query> {
  const whole: readonly Kind[] = [
    'Pod',
    'PodMetrics',
    'ReplicaSet',
    ...WORKLOAD_KINDS,
    'Namespace',
    'LimitRange',
    'ResourceQuota',
    'Package',
    'PackageSource',
    'Node',
    'VerticalPodAutoscaler',
    'HorizontalPodAutoscaler',
  ];
  const lists = new Map<Kind, Query>(whole.map((kind) => [kind, {}]));
  lists.set('Event', { fields: { type: 'Warning' } });
  if (helmReleaseSelector) lists.set('HelmRelease', { labelSelector: formatSelector(helmReleaseSelector) });
  return lists;
}

/** Lists each kind once, over all namespaces. One that fails becomes a gap. */
export async function readCluster(cluster: Cluster, settings: Settings): Promise<AuditSource> {
  const snapshot = new Snapshot(cluster);
  const lists = listsFor(settings);
  const copy = async (kind: Kind, query: Query): Promise<void> => {
    try {
      for await (const { items } of cluster.list(kind, query)) {
        for (const object of items) {
          const problem = snapshot.add(kind, object);
          if (problem === undefined) continue;
          const { name = '', namespace = '' } = object.metadata;
          const message = `${describeSubject({ namespace, kind, name })} cannot be understood (${problem})`;
          snapshot.unreadable.push({ kind, namespace, message });
        }
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (isExtraKind(kind) && kind !== 'PodMetrics' && canDoWithout(kind, error))
        snapshot.unchecked.push(unchecked(kind, error.message));
      else snapshot.failures.set(kind, error);
    }
  };
  const skip = (each: Unchecked): void => void snapshot.unchecked.push(each);
  const served = servedKinds(cluster, ['PodMetrics', ...CUSTOM.keys()], skip).catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    // A scan would be partial, as it is when any list of extra evidence fails.
    snapshot.failures.set('HorizontalPodAutoscaler', error);
    return [];
  });
  let [done, total] = [0, lists.size];
  async function* all(): AsyncGenerator<readonly [Kind, Query]> {
    yield* [...lists];
    const custom = (await served).filter(isCustom);
    total += custom.length;
    for (const kind of custom) yield [kind, {}];
  }
  await withProgress('Reading', 'kinds', (progress) =>
    pMap(all(), ([kind, query]) => copy(kind, query).then(() => progress(++done, total)), {
      concurrency: PARALLEL_LISTS,
    }),
  );

  const gaps = [
    ...[...snapshot.failures].map(([kind, error]) => gapIn(kind, messageOf(error))),
    ...snapshot.unreadable.map(({ kind, message }) => gapIn(kind, message)),
  ];
  const { failures } = snapshot;
  if (failures.has('Namespace')) {
    // Names can be had from what lives there, but holds cannot. Unread Events make every scan partial, to the same effect.
    failures.set('Event', failures.get('Event') ?? failures.get('Namespace'));
    failures.delete('Namespace');
    snapshot.implyNamespaces();
    snapshot.knowsNamespaces = false;
  }
  return { snapshot, settings, gaps, stats: [], optional: await readOptionalEvidence(cluster, snapshot, settings) };
}
