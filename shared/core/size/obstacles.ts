// Why a container's request must stay as it is.
import type { Forecast } from '../analysis/forecast.js';
import type { WorkloadGroup } from '../analysis/workload-group.js';
import { type Container, namesAnAmount } from '../kube/pod.js';
import { blockedAmong, isBlockedWorkload } from '../protect/blocked.js';
import { foreignPolicies } from '../protect/foreign.js';
import { scalerOf, type Scalers } from '../protect/requests.js';
import type { Settings } from '../settings/settings.js';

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
