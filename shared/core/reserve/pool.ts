// Cozystack's later form: each node pool is a release of its own, with one node group at the top of its values.
import { isRecord } from '../base/json.js';

const POOL_PREFIX = 'kubernetes-nodes-';
const CLUSTER_PREFIX = 'kubernetes-';
const GROUP_FIELDS = ['instanceType', 'resources', 'kubelet', 'diskSize', 'ephemeralStorage'];
const POOL_FIELDS = ['minReplicas', 'maxReplicas', 'diskSize'];

export interface Pool {
  readonly name: string;
  /** The release of its cluster, whose `nodeGroups` may still have an entry for it. */
  readonly parent: string | undefined;
}

/** For the release `kubernetes-nodes-<cluster>-<pool>`. Other charts have an `instanceType` too, so the name decides. */
export function poolOf(release: string, values: unknown): Pool | undefined {
  if (!release.startsWith(POOL_PREFIX) || !isRecord(values) || 'nodeGroups' in values) return undefined;
  // A cluster whose own name begins with "nodes-" has such a release too.
  if (!isPoolValues(values) && !POOL_FIELDS.some((field) => field in values)) return undefined;
  const name = release.slice(POOL_PREFIX.length);
  const cluster = typeof values.cluster === 'string' ? values.cluster : undefined;
  return cluster && name.startsWith(`${cluster}-`)
    ? { name: name.slice(cluster.length + 1), parent: CLUSTER_PREFIX + cluster }
    : { name, parent: undefined };
}

/** The name that it had among the `nodeGroups` of this release, if it can be one of that cluster's. */
export function groupOfPool({ name, parent }: Pool, release: string): string | undefined {
  if (parent !== undefined) return parent === release ? name : undefined;
  const prefix = `${release.slice(CLUSTER_PREFIX.length)}-`;
  return mayHavePools(release) && name.startsWith(prefix) ? name.slice(prefix.length) : undefined;
}

export function isPoolValues(values: unknown): boolean {
  if (!isRecord(values) || 'kind' in values || 'nodeGroups' in values) return false;
  // A pod's `resources`, which most charts have, holds requests and limits instead.
  const { resources } = values;
  const isSized = isRecord(resources) && ('memory' in resources || 'cpu' in resources);
  return isSized || typeof values.cluster === 'string' || 'instanceType' in values || 'kubelet' in values;
}

/** Without the rest of the values, which can be large. */
export function groupIn(values: unknown): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(isRecord(values) ? values : {}).filter(([key]) => GROUP_FIELDS.includes(key)),
  );
}

export function mayHavePools(release: string): boolean {
  return release.startsWith(CLUSTER_PREFIX);
}
