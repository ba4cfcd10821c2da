import pMap from 'p-map';
import { type Cluster, type KubeObject, listAll, type Query } from '../../shared/cluster/cluster.js';
import type { Kind } from '../../shared/cluster/kinds.js';
import { gapIn } from '../../shared/core/audit/gaps.js';
import { messageOf } from '../../shared/core/errors.js';
import { formatSelector } from '../../shared/core/selector.js';
import type { Settings } from '../../shared/core/settings.js';
import { WORKLOAD_KINDS } from '../../shared/core/workload.js';
import { withProgress } from '../output/progress.js';
import { type Scene, Snapshot } from './snapshot.js';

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
  ];
  const lists = new Map<Kind, Query>(whole.map((kind) => [kind, {}]));
  lists.set('Event', { fields: { type: 'Warning' } });
  if (helmReleaseSelector) lists.set('HelmRelease', { labelSelector: formatSelector(helmReleaseSelector) });
  return lists;
}

/** Lists each kind once, over all namespaces. One that fails becomes a gap. */
export async function sceneFromCluster(cluster: Cluster, settings: Settings): Promise<Scene> {
  const snapshot = new Snapshot();
  const lists = listsFor(settings);
  const copy = async (kind: Kind, query: Query): Promise<void> => {
    const objects = await listAll(cluster, kind, query).catch((error: unknown): KubeObject[] => {
      snapshot.failures.set(kind, error);
      return [];
    });
    for (const object of objects) snapshot.load(kind, object);
  };
  let done = 0;
  await withProgress('Reading', 'kinds', (progress) =>
    pMap(lists, ([kind, query]) => copy(kind, query).then(() => progress(++done, lists.size)), {
      concurrency: PARALLEL_LISTS,
    }),
  );

  const gaps = [...snapshot.failures].map(([kind, error]) => gapIn(kind, messageOf(error)));
  const { failures } = snapshot;
  if (failures.has('Namespace')) {
    // Names can be had from what lives there, but holds cannot. Unread Events make every scan partial, to the same effect.
    failures.set('Event', failures.get('Event') ?? failures.get('Namespace'));
    failures.delete('Namespace');
    snapshot.implyNamespaces();
  }
  return { snapshot, settings, gaps };
}
