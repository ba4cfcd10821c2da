import type { FoundBlocker } from '../protect/evidence.js';
import type { Policies } from '../protect/foreign.js';
import { STATUS_LABEL } from '../kube/identity.js';
import { memoryDefaultsOf } from '../kube/limit-range.js';
import type { Namespace } from '../kube/objects.js';
import { type PodSpec, withMemoryDefaults } from '../kube/pod.js';
import type { Defaults } from '../kube/defaults.js';

/** A targeted namespace and its policies as a reconcile would leave them. */
export interface Forecast extends Policies {
  readonly namespace: Namespace;
  readonly blockers: readonly FoundBlocker[];
  /** The running pods that have a default of ours. */
  readonly defaultedPods?: readonly string[];
}

/** What a container without memory settings would be given there, by our LimitRange or by anyone's. */
export function defaultsIn({ namespace, limitRanges }: Forecast, configured: Defaults): Defaults | undefined {
  return namespace.labels[STATUS_LABEL] === 'protected' ? configured : memoryDefaultsOf(limitRanges)[0];
}

export function admitted(pod: PodSpec, defaults: Defaults | undefined): PodSpec {
  return defaults === undefined ? pod : withMemoryDefaults(pod, defaults);
}
