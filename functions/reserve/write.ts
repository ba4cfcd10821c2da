import type { Cluster } from '../../shared/cluster/cluster.js';
import { KINDS } from '../../shared/core/kube/kinds.js';
import type { Release } from '../../shared/core/reserve/release.js';
import type { ConfigMap } from '../../shared/core/kube/objects.js';
import { RESULT_LABELS, type ResultsPlan } from '../../shared/core/reserve/results.js';
import type { InvolvedObject } from '../../shared/reconcile/record-event.js';

export function involvedObjectOf({ metadata: { name, namespace = '', uid } }: Release): InvolvedObject {
  return { apiVersion: KINDS.HelmRelease.apiVersion, kind: 'HelmRelease', name, namespace, uid };
}

/** Fails with 409 unless the ConfigMap is still as it was read, or still absent. */
export async function writeResults(
  cluster: Cluster,
  name: string,
  { release, existing, data }: Extract<ResultsPlan, { kind: 'write' }>,
): Promise<void> {
  const { namespace, ...owner } = involvedObjectOf(release);
  // No blockOwnerDeletion, which would take a right on the release's finalizers.
  const marks = { labels: RESULT_LABELS, ownerReferences: [{ ...owner, controller: true }] };
  if (existing === undefined) {
    await cluster.create('ConfigMap', { metadata: { name, namespace, ...marks }, data });
    return;
  }
  const removals = Object.fromEntries(Object.keys(existing.data).map((key) => [key, null]));
  const { resourceVersion } = existing.metadata;
  await cluster.patch(
    'ConfigMap',
    { name, namespace },
    { metadata: { resourceVersion, ...marks }, data: { ...removals, ...data } },
  );
}

export async function deleteResults(cluster: Cluster, { metadata }: ConfigMap): Promise<void> {
  const { name, namespace, uid, resourceVersion } = metadata;
  await cluster.delete('ConfigMap', { name, namespace }, { uid, resourceVersion });
}
