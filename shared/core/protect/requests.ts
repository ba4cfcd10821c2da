// The setting `requests`. admit, size and rollout all raise a request by these rules.
import { isGuaranteed } from '../kube/cgroup.js';
import { isSame, type LocalObjectRef } from '../kube/owners.js';
import { memoryRequestOf, namesAnAmount, type PodSpec, type Requests, withRequests } from '../kube/pod.js';
import { formatQuantity, Mi, min, type Quantity } from '../kube/quantity.js';
import type { Settings } from '../settings/settings.js';
import { containerKey, type RequestEntry } from '../settings/values.js';
import type { MemoryTarget } from './autoscaler.js';
import { type Autoscaler, memoryControlOf } from './vertical-autoscaler.js';

/** A namespace's entries, without those that scan has found `autoscaled`. */
export function entriesOf({ requests }: Settings, namespace: string, autoscaled?: readonly string[]): RequestEntry[] {
  return requests.filter((each) => each.namespace === namespace && !autoscaled?.includes(containerKey(each)));
}

export function requestsFor(entries: readonly RequestEntry[], ...workloads: readonly LocalObjectRef[]): Requests {
  const own = entries.filter((entry) => workloads.some((each) => isSame(each, entry)));
  return new Map(own.map(({ container, request }) => [container, request]));
}

/**
 * The wanted requests that are higher than the pod's, as far as they may go. Without a limit of its own a container stops
 * at `defaultLimit`, above which it would be a blocker. Pod-level resources decide alone, so such a pod gets none.
 */
export function raisesIn(pod: PodSpec, wanted: Requests, defaultLimit: Quantity): Requests {
  if (wanted.size === 0 || namesAnAmount(pod.resources) || pod.hasEmptyResources) return new Map();
  const raisesBelow = (margin: Quantity): Requests =>
    new Map(
      pod.containers.flatMap((container) => {
        const request = min(wanted.get(container.name) ?? 0n, (container.limits.memory || defaultLimit) - margin);
        return container.role !== 'init' && request > memoryRequestOf(container)
          ? [[container.name, request] as const]
          : [];
      }),
    );
  const raises = raisesBelow(0n);
  // No resize may make a pod Guaranteed, and a kubelet may give a new one CPUs of its own, or refuse it.
  return isGuaranteed(withRequests(pod, raises)) ? raisesBelow(Mi) : raises;
}

export function describeRaises(raises: Requests): string {
  return `a request of ${[...raises].map(([name, request]) => `${formatQuantity(request)} for ${name}`).join(' and ')}`;
}

export interface Scalers {
  readonly autoscalers: readonly Autoscaler[];
  readonly memoryTargets?: readonly (MemoryTarget & { readonly namespace: string })[];
}

/** Names the autoscaler that goes by the request of a container, which must therefore not be raised. */
export function scalerOf(
  group: LocalObjectRef & { readonly namespace: string; readonly topOwner: LocalObjectRef },
  container: string,
  { autoscalers, memoryTargets = [] }: Scalers,
): string | undefined {
  const isAimed = (namespace: string, target: LocalObjectRef): boolean =>
    namespace === group.namespace && (isSame(target, group) || isSame(target, group.topOwner));
  const horizontal = memoryTargets.find(
    (each) => isAimed(each.namespace, each.workload) && (each.container ?? container) === container,
  );
  if (horizontal) return `HorizontalPodAutoscaler ${horizontal.autoscaler} reads its request`;
  const vertical = autoscalers.find(
    (each) => isAimed(each.metadata.namespace, each.spec.targetRef) && memoryControlOf(each, container),
  );
  return vertical && `VerticalPodAutoscaler ${vertical.metadata.name} sets its request`;
}
