import { hasMemoryMax } from '../../kube/cgroup.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { Defaults } from '../../kube/defaults.js';
import type { JudgedPod, Lookups } from './judged-pod.js';
import { type Finding, finding } from './rules.js';

/** The kubelet already cuts such a volume to the node's allocatable memory, so on a small node nothing changes. */
export function unsizedVolumes({ group, pod, config }: JudgedPod, { limit }: Defaults, lookups: Lookups): Finding[] {
  if (config.unsizedVolumes.length === 0 || hasMemoryMax(pod)) return [];
  if ((lookups.largestNode()?.allocatable.memory ?? 0n) <= limit) return [];
  return config.unsizedVolumes.map((volume) =>
    finding('unsized-memory-volume', group, {
      message:
        `The memory-backed emptyDir ${volume} has no sizeLimit. It would be capped at the pod's total limit, and its ` +
        `files would count against the default limit of ${formatQuantity(limit)}.`,
      mend: 'Set its sizeLimit, and give the container that fills it a memory limit with room for it.',
    }),
  );
}
