import { type Cluster, listAll } from './cluster.js';
import type { Kind } from '../core/kube/kinds.js';
import { MemoryCluster } from './memory-cluster.js';

const COPIED: readonly Kind[] = ['Namespace', 'LimitRange'];

/** A cluster that reads from the real one and writes only to memory, so that a dry run is the real code. */
export async function dryRunCluster(real: Cluster): Promise<Cluster> {
  const copy = new MemoryCluster();
  for (const kind of COPIED) for (const object of await listAll(real, kind)) copy.load(kind, object);
  const sourceOf = (kind: Kind): Cluster => (COPIED.includes(kind) ? copy : real);
  return {
    get: (kind, ref) => sourceOf(kind).get(kind, ref),
    list: (kind, query) => sourceOf(kind).list(kind, query),
    watch: (kind, ...rest) => sourceOf(kind).watch(kind, ...rest),
    served: real.served,
    minorVersion: real.minorVersion,
    dryRunPod: real.dryRunPod,
    create: (...call) => copy.create(...call),
    patch: (...call) => copy.patch(...call),
    delete: (...call) => copy.delete(...call),
  };
}
