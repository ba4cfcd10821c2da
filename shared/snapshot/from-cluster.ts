import pMap from 'p-map';
import type { Cluster, KubeObject, Query } from '../cluster/cluster.js';
import { canDoWithout, servedKinds } from '../cluster/read-evidence.js';
import { CUSTOM, isCustom, type Kind } from '../core/kube/kinds.js';
import { isExtraKind, type Unchecked, unchecked } from '../core/protect/extra-evidence.js';
import { gapIn } from '../core/audit/gaps.js';
import { ApiError } from '../cluster/api-error.js';
import { describeObject } from '../core/kube/object-ref.js';
import { messageOf } from '../core/base/errors.js';
import { formatSelector } from '../core/kube/selector.js';
import type { Settings } from '../core/settings/settings.js';
import { WORKLOAD_KINDS } from '../core/kube/workload.js';
import { readOptionalEvidence } from './optional-evidence.js';
import { type AuditSource, Snapshot } from './snapshot.js';

/** A short list costs less than the TLS handshake of a connection of its own. */
const PARALLEL_LISTS = 6;

/** The longest lists come first. */
function listsFor({ helmReleaseSelector }: Settings, { allEvents }: ReadOptions): Map<Kind, Query> {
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
  lists.set('Event', allEvents ? {} : { fields: { type: 'Warning' } });
  if (helmReleaseSelector) lists.set('HelmRelease', { labelSelector: formatSelector(helmReleaseSelector) });
  return lists;
}

export interface ReadOptions {
  readonly progress?: (done: number, total: number) => void;
  /** Sees each object before it is let go, for a command that needs more of it than the snapshot keeps. */
  readonly onObject?: (kind: Kind, object: KubeObject) => void;
  /** Normal Events too, which put a name to the UID of a pod that is gone. */
  readonly allEvents?: boolean | undefined;
  /** The parts of a kind to read in place of all of it. */
  readonly narrow?: ((kind: Kind) => readonly Query[]) | undefined;
}

/** Lists each kind once, over all namespaces. One that fails becomes a gap. */
export async function readCluster(
  cluster: Cluster,
  settings: Settings,
  options: ReadOptions = {},
): Promise<AuditSource> {
  const { progress, onObject, narrow } = options;
  const snapshot = new Snapshot(cluster);
  const lists = listsFor(settings, options);
  const add = (kind: Kind, object: KubeObject): void => {
    onObject?.(kind, object);
    const problem = snapshot.add(kind, object);
    if (problem === undefined) return;
    const { name = '', namespace = '' } = object.metadata;
    const message = `${describeObject({ namespace, kind, name })} cannot be understood (${problem})`;
    snapshot.unreadable.push({ kind, namespace, message });
  };
  const copy = async (kind: Kind, query: Query): Promise<void> => {
    try {
      for (const part of narrow?.(kind) ?? [{}])
        for await (const { items } of cluster.list(kind, { ...query, ...part }))
          for (const each of items) add(kind, each);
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
  const copyAndCount = async ([kind, query]: readonly [Kind, Query]): Promise<void> => {
    await copy(kind, query);
    progress?.(++done, total);
  };
  await pMap(all(), copyAndCount, { concurrency: PARALLEL_LISTS });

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
