import { isLimitFree, withApiDefaults, withMemoryDefaults } from '../../kube/pod.js';
import { ceilDiv, formatQuantity, max, Mi, min, type Quantity } from '../../kube/quantity.js';
import { runningSpec } from '../../kube/workload.js';
import type { Defaults } from '../../kube/defaults.js';
import type { PodSource } from '../../analysis/pod-source.js';
import { type UsageOf } from '../../analysis/usage.js';
import { formatMemory } from '../../kube/pod-metrics.js';
import { requestOf } from '../../analysis/victims.js';
import { successorOf, type WorkloadGroup } from '../../analysis/workload-group.js';
import { type Finding, finding } from './rules.js';

const NEAR_PERCENT = 80n;
/** "Well over" its request is twice as much, and at least this much more. */
const LEAST_EXCESS = 100n * Mi;
const REQUEST_STEP = 16n * Mi;

export function highUsage(group: WorkloadGroup, { limit }: Defaults, usageOf: UsageOf): Finding[] {
  if (group.model.isMirror) return [];
  const peaks = new Map<string, { readonly pod: string; readonly memory: Quantity }>();
  for (const pod of group.pods) {
    for (const { name, memory } of usageOf(pod)) {
      if (memory * 100n < limit * NEAR_PERCENT || memory <= (peaks.get(name)?.memory ?? 0n)) continue;
      const container = successorOf(group, pod).containers.find((each) => each.name === name);
      if (container !== undefined && isLimitFree(container)) peaks.set(name, { pod: pod.name, memory });
    }
  }
  return [...peaks].map(([container, { pod, memory }]) =>
    finding('usage-near-default', group, {
      container,
      message:
        `Container ${container} of pod ${pod} uses ${formatMemory(memory)}, ${(memory * 100n) / limit}% of the ` +
        `default limit of ${formatQuantity(limit)}. The kernel kills a container that outgrows its limit.`,
      mend: 'Give it a higher memory limit of its own, or raise --limit.',
    }),
  );
}

/** Under node pressure the kubelet evicts pods above their request first, and never a critical one. */
export function evictedFirst(group: WorkloadGroup, defaults: Defaults, usageOf: UsageOf): Finding[] {
  let worst: { readonly pod: PodSource; readonly use: Quantity; readonly request: Quantity } | undefined;
  for (const pod of group.pods) {
    const use = usageOf(pod).reduce((sum, { memory }) => sum + memory, 0n);
    if (pod.isCritical || pod.isMirror || use < LEAST_EXCESS || use <= (worst?.use ?? 0n)) continue;
    const request = max(requestOf(runningSpec(pod)), requestOf(withMemoryDefaults(successorOf(group, pod), defaults)));
    if (use >= max(2n * request, request + LEAST_EXCESS)) worst = { pod, use, request };
  }
  if (worst === undefined) return [];
  const { pod, use, request } = worst;
  return [
    finding('evicted-first', group, {
      message:
        `Pod ${pod.name} uses ${formatMemory(use)} against a request of ${formatMemory(request)}, defaults included, and is not ` +
        'critical. When its node runs short, the kubelet evicts it before any tenant within its request, limit or not.',
      mend: `Set ${requestsToSet(group, pod, defaults, usageOf).join('; ')}. Or give the pod a system-critical priority class.`,
    }),
  ];
}

/** A quarter above today's use, for each container that is over its request. */
function requestsToSet(group: WorkloadGroup, pod: PodSource, { limit }: Defaults, usageOf: UsageOf): string[] {
  const { containers, resources } = withApiDefaults(successorOf(group, pod));
  const withRoom = (use: Quantity): Quantity => ceilDiv(use * 5n, 4n * REQUEST_STEP) * REQUEST_STEP;
  const requests = usageOf(pod).flatMap(({ name, memory }) => {
    const container = containers.find((each) => each.name === name);
    if (memory <= (container?.requests.memory ?? 0n)) return [];
    const wanted = min(withRoom(memory), container?.limits.memory || undefined);
    // A request above the default, with no limit, would get the namespace held.
    const needsLimit = container?.limits.memory === undefined && wanted > limit;
    return `requests.memory: ${formatQuantity(wanted)}${needsLimit ? ' and a limit above that' : ''} on container ${name}`;
  });
  return resources.requests.memory === undefined ? requests : [...requests, 'a pod-level request that covers them all'];
}
