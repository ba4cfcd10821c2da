import { type Cluster, type KubeObject, listAll, type Query } from '../../shared/cluster/cluster.js';
import type { Kind } from '../../shared/cluster/kinds.js';
import { gapIn } from '../../shared/core/audit/gaps.js';
import { messageOf } from '../../shared/core/errors.js';
import { formatSelector } from '../../shared/core/selector.js';
import { WORKLOAD_KINDS } from '../../shared/core/workload.js';
import type { SettingFlags } from '../options.js';
import { settingsForReading } from '../session.js';
import { type Scene, Snapshot } from './snapshot.js';

const LISTED: readonly Kind[] = [
  ...WORKLOAD_KINDS,
  'Namespace',
  'LimitRange',
  'ResourceQuota',
  'Package',
  'PackageSource',
  'Node',
  'PodMetrics',
  'VerticalPodAutoscaler',
];

/** Lists each kind once, over all namespaces and all at the same time. */
export async function sceneFromCluster(
  cluster: Cluster,
  flags: SettingFlags,
  progress: (done: number, total: number) => void,
): Promise<Scene> {
  const snapshot = new Snapshot();
  const inhabited = new Set<string>();
  let [begun, done] = [0, 0];
  const copy = async (kind: Kind, query?: Query): Promise<void> => {
    begun++;
    const objects = await listAll(cluster, kind, query).catch((error: unknown): KubeObject[] => {
      snapshot.failures.set(kind, error);
      return [];
    });
    for (const object of objects) {
      snapshot.load(kind, object);
      if (object.metadata.namespace) inhabited.add(object.metadata.namespace);
    }
    progress(++done, begun);
  };

  // First, because it also tells whether the server answers and takes the credentials.
  const settings = await settingsForReading(cluster, flags);
  const { helmReleaseSelector } = settings;
  await Promise.all([
    ...LISTED.map((kind) => copy(kind)),
    copy('Event', { fields: { type: 'Warning' } }),
    helmReleaseSelector && copy('HelmRelease', { labelSelector: formatSelector(helmReleaseSelector) }),
  ]);

  const gaps = [...snapshot.failures].map(([kind, error]) => gapIn(kind, messageOf(error)));
  if (snapshot.failures.has('Namespace')) {
    // Their labels and holds are unknown, which is as much a doubt as an unread policy.
    snapshot.failures.set(
      'ResourceQuota',
      snapshot.failures.get('ResourceQuota') ?? snapshot.failures.get('Namespace'),
    );
    snapshot.failures.delete('Namespace');
    await snapshot.implyNamespaces(inhabited);
  }
  return { snapshot, settings, gaps };
}
