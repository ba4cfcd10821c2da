import type { Container, PodSpec } from '../kube/pod.js';
import { max, min, type Quantity } from '../kube/quantity.js';
import type { Defaults } from '../settings.js';
import { withAmounts } from './bounds.js';

/**
 * The larger of the limit and the container's request. `injected` are the limits that our LimitRange may have given.
 * A request that a VPA has set `isEstimate` of real use, and gets as much again for a spike.
 */
export function withPerPodDefault(
  container: Container,
  pod: PodSpec,
  defaults: Defaults,
  { injected = [], isEstimate = false }: { injected?: readonly Quantity[]; isEstimate?: boolean } = {},
): Container {
  const request = container.requests.memory;
  const limit = container.limits.memory;
  if (limit !== undefined) {
    const needsRescue = injected.includes(limit) && request !== undefined && request > limit;
    return needsRescue ? withAmounts(container, 'memory', request, max(defaults.limit, request)) : container;
  }
  if (pod.resources.limits.memory !== undefined) return container;
  // From our request the server would derive a pod-level one, too small for any sidecar that is injected later.
  if (Object.keys(pod.resources.limits).length > 0 && pod.resources.requests.memory === undefined) return container;
  // The request is always written: a limit alone would become the request.
  return withAmounts(
    container,
    'memory',
    request ?? min(defaults.request, defaults.limit),
    max(defaults.limit, isEstimate && request ? 2n * request : request),
  );
}
