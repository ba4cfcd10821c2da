import type { Cluster } from '../../shared/cluster/cluster.js';
import { readInstalls, readList } from '../../shared/cluster/read.js';
import { STATUS_LABEL } from '../../shared/core/identity.js';
import { type Namespace, namespaceSchema } from '../../shared/core/objects.js';
import type { Settings } from '../../shared/core/settings.js';
import { type Installs, targetingOf } from '../../shared/core/targets.js';

export interface Targets {
  readonly namespaces: readonly Namespace[];
  readonly installs: Installs;
}

/** Whether or not Headroom is enabled. As for scan, a namespace in doubt counts if it carries a status. */
export async function targetedIn(cluster: Cluster, settings: Settings): Promise<Targets> {
  const installs = await readInstalls(cluster, settings.helmReleaseSelector);
  const { items } = await readList(cluster, 'Namespace', namespaceSchema);
  const namespaces = items.filter((namespace) => {
    const targeting = targetingOf(namespace, settings, installs);
    return targeting === 'targeted' || (targeting === 'unknown' && STATUS_LABEL in namespace.labels);
  });
  return { namespaces, installs };
}
