// A pod that the default would harm gets nothing, and loses what our LimitRange has just given it.
import { asWritten, defaultedContainers, mayHideDefaults, withoutLookalikes } from '../kube/as-written.js';
import type { MemoryConfig } from '../kube/memory-config.js';
import { isLimitFree, type PodSpec } from '../kube/pod.js';
import type { Labels } from '../kube/selector.js';
import { podBlockers } from '../protect/blockers.js';
import { harmfulEffects } from '../protect/effects.js';
import type { Defaults } from '../kube/defaults.js';
import { withAmounts } from './bounds.js';

/** The pod without what these defaults gave it, by a LimitRange or by an earlier call. Another's defaults stay. */
export function withoutOurDefaults(pod: PodSpec, annotations: Labels, given: readonly Defaults[]): PodSpec {
  const owned = asWritten(pod, annotations);
  const written = mayHideDefaults(annotations) ? withoutLookalikes(owned, given, true) : owned;
  const defaulted = defaultedContainers(annotations);
  const containers = pod.containers.map((container, index) => {
    const own = written.containers[index] ?? container;
    if (isLimitFree(container) || !isLimitFree(own)) return container;
    if (!defaulted.includes(container.name))
      return given.some(({ limit }) => limit === container.limits.memory) ? own : container;
    // Our annotation does not say whether the request is ours too.
    const isOurRequest = given.some(({ request }) => request === own.requests.memory);
    return isOurRequest ? withAmounts(own, 'memory', undefined, undefined) : own;
  });
  return { ...pod, containers };
}

/** By what the pod itself shows, as scan judges it. A large request is no harm, since the limit is lifted to it. */
export function isHarmedBy(defaults: Defaults, written: PodSpec, config: MemoryConfig | undefined): boolean {
  return (
    harmfulEffects(written, config, defaults).length > 0 ||
    podBlockers(written, defaults).some(({ reason }) => reason !== 'RequestAboveDefault')
  );
}
