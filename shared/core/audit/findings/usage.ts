import { isLimitFree } from '../../kube/pod.js';
import { formatQuantity, type Quantity } from '../../kube/quantity.js';
import type { Defaults } from '../../kube/defaults.js';
import type { UsageOf } from '../../analysis/usage.js';
import { formatMemory } from '../../kube/pod-metrics.js';
import { successorOf, type WorkloadGroup } from '../../analysis/workload-group.js';
import { type Finding, finding } from './rules.js';

const NEAR_PERCENT = 80n;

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
