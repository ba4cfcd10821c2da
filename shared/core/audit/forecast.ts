import type { FoundBlocker } from '../evidence.js';
import type { Policies } from '../foreign.js';
import { STATUS_LABEL } from '../identity.js';
import type { LimitRange } from '../limit-range.js';
import type { Namespace } from '../objects.js';
import { type PodSpec, withMemoryDefaults } from '../pod.js';
import type { Defaults, Settings } from '../settings.js';

/** A targeted namespace and its policies as a reconcile would leave them. */
export interface Forecast extends Policies {
  readonly namespace: Namespace;
  readonly blockers: readonly FoundBlocker[];
}

/** What a container without memory settings would be given there, by our LimitRange or by anyone's. */
export function defaultsIn({ namespace, limitRanges }: Forecast, settings: Settings): Defaults | undefined {
  return namespace.labels[STATUS_LABEL] === 'protected' ? settings : memoryDefaultsOf(limitRanges)[0];
}

/** A manifest may lack what the API server completes: `default` from `max`, and `defaultRequest` from `default`. */
export function memoryDefaultsOf(limitRanges: readonly LimitRange[]): Defaults[] {
  return limitRanges
    .flatMap(({ items }) => items)
    .flatMap((item) => {
      const limit = item.default.memory ?? item.max.memory;
      if (item.type !== 'Container' || limit === undefined) return [];
      return { limit, request: item.defaultRequest.memory ?? limit };
    });
}

export function admitted(pod: PodSpec, defaults: Defaults | undefined): PodSpec {
  return defaults === undefined ? pod : withMemoryDefaults(pod, defaults);
}
