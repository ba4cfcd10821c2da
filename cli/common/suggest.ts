import { ApiError } from '../../shared/cluster/api-error.js';
import type { Cluster } from '../../shared/cluster/cluster.js';
import { looksLikeSystem, SUGGESTING_KINDS } from '../../shared/core/protect/suggest.js';
import { isExcluded } from '../../shared/core/protect/targets.js';
import { isEnabled, type Settings } from '../../shared/core/settings.js';

/** Namespaces worth targeting. It is advice, so a kind that cannot be listed is passed over. */
export async function suggestTargets(cluster: Cluster, settings: Settings): Promise<string[]> {
  const found = new Set<string>();
  for (const kind of isEnabled(settings) ? SUGGESTING_KINDS : []) {
    try {
      for await (const { items } of cluster.list(kind))
        for (const { metadata } of items.filter((each) => looksLikeSystem(kind, each)))
          found.add(metadata.namespace ?? '');
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }
  return [...found].filter((name) => !isExcluded(name, settings)).sort();
}
