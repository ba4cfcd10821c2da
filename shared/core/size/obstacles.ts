// Why a container's request must stay as it is.
import type { Forecast } from '../analysis/forecast.js';
import type { WorkloadGroup } from '../analysis/workload-group.js';
import { isSame, type LocalObjectRef } from '../kube/owners.js';
import { type Container, namesAnAmount } from '../kube/pod.js';
import type { MemoryTarget } from '../protect/autoscaler.js';
import { blockedAmong, isBlockedWorkload } from '../protect/blocked.js';
import { foreignPolicies } from '../protect/foreign.js';
import { type Autoscaler, memoryControlOf } from '../protect/vertical-autoscaler.js';
import type { Settings } from '../settings/settings.js';

export interface Scalers {
  readonly autoscalers: readonly Autoscaler[];
  readonly memoryTargets?: readonly (MemoryTarget & { readonly namespace: string })[];
}

/** A reason, a colon and a clause. */
export function obstacleTo(
  group: WorkloadGroup,
  container: Container,
  forecast: Forecast,
  input: Scalers & { readonly settings: Settings },
): string | undefined {
  const sources = [group.model, ...group.pods.slice(0, 1)];
  if (group.model.isMirror) return "Static: its request is set in the node's configuration";
  if (container.role === 'init') return 'InitContainer: it ends before the pod serves';
  const scaler = scalerOf(group, container.name, input);
  if (scaler !== undefined) return `Autoscaled: ${scaler}`;
  const reads = sources.flatMap(({ memoryConfig }) => memoryConfig.downwardReads);
  const read = reads.find((each) => each.container === container.name && each.resource === 'requests.memory');
  if (read !== undefined) return `ReadsRequest: it reads its request into ${read.into}, and may grow with it`;
  if (sources.some(({ stored }) => namesAnAmount(stored.resources) || stored.hasEmptyResources))
    return 'PodResources: its pod-level resources decide, so set the request there';
  const [policy] = foreignPolicies(forecast, input.settings.identity);
  if (policy !== undefined) return `Foreign: ${policy.kind} ${policy.name} keeps Headroom out of its namespace`;
  const isBlocked = isBlockedWorkload(blockedAmong(forecast.blockers, group.namespace), group);
  return isBlocked ? 'Blocked: admit leaves its pods alone, as "headroom status" explains' : undefined;
}

export function scalerOf(
  group: Pick<WorkloadGroup, 'namespace' | 'kind' | 'name' | 'topOwner'>,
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
