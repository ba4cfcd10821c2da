import { ApiError } from './api-error.js';
import type { Cluster } from './cluster.js';
import { looksLikeSystem, SUGGESTING_KINDS } from '../core/protect/suggest.js';
import { isExcluded } from '../core/protect/targets.js';
import { isEnabled, type Settings } from '../core/settings/settings.js';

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
