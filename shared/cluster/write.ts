import { type Identity, MANAGED_BY_LABEL } from '../core/kube/identity.js';
import { type LimitRange, limitRangeSpec } from '../core/kube/limit-range.js';
import { type Namespace, type NamespacePatch, namespaceSchema } from '../core/kube/objects.js';
import type { Defaults } from '../core/kube/defaults.js';
import type { Cluster } from './cluster.js';
import { parseObject } from './read.js';

/** Fails with 409 unless the Namespace is still as it was read. */
export async function patchNamespace(
  cluster: Cluster,
  namespace: Namespace,
  patch: NamespacePatch,
): Promise<Namespace> {
  const { name, resourceVersion } = namespace;
  const stored = await cluster.patch('Namespace', { name }, { metadata: { resourceVersion, ...patch } });
  return parseObject('Namespace', namespaceSchema, stored);
}

export async function createLimitRange(
  cluster: Cluster,
  namespace: string,
  identity: Identity,
  defaults: Defaults,
): Promise<void> {
  await cluster.create('LimitRange', {
    metadata: { name: identity.limitRange, namespace, labels: { [MANAGED_BY_LABEL]: identity.managedBy } },
    spec: limitRangeSpec(defaults),
  });
}

/** A merge patch replaces the list of items whole, and keeps the labels and finalizers that others added. */
export async function repairLimitRange(cluster: Cluster, { metadata }: LimitRange, defaults: Defaults): Promise<void> {
  const { name, namespace, resourceVersion } = metadata;
  await cluster.patch(
    'LimitRange',
    { name, namespace },
    { metadata: { resourceVersion }, spec: limitRangeSpec(defaults) },
  );
}

export async function deleteLimitRange(cluster: Cluster, { metadata }: LimitRange): Promise<void> {
  const { name, namespace, uid, resourceVersion } = metadata;
  await cluster.delete('LimitRange', { name, namespace }, { uid, resourceVersion });
}
