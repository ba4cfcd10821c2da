import { hasMemoryMax } from '../../kube/cgroup.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { Defaults } from '../../settings.js';
import type { JudgedPod, Lookups } from './judged-pod.js';
import { type Finding, finding } from './rules.js';

export function unsizedVolumes({ group, pod, config }: JudgedPod, { limit }: Defaults): Finding[] {
  if (hasMemoryMax(pod)) return [];
  return config.unsizedVolumes.map((volume) =>
    finding('unsized-memory-volume', group, {
      message:
        `The memory-backed emptyDir ${volume} has no sizeLimit. It would be capped at the pod's total limit, and its ` +
        `files would count against the default limit of ${formatQuantity(limit)}.`,
      mend: 'Set its sizeLimit, and give the container that fills it a memory limit with room for it.',
    }),
  );
}

/** Files count against the container that writes them, so its limit cuts the volumes however large the pod's is. */
export function largeVolumes(
  { group, limitFree, config }: JudgedPod,
  { limit }: Defaults,
  lookups: Lookups,
): Finding[] {
  return limitFree.flatMap(({ name: container }) => {
    const volumes = config.sizedVolumes?.filter(({ writers }) => writers.includes(container)) ?? [];
    const total = volumes.reduce((sum, { size }) => sum + size, 0n);
    if (total <= limit) return [];
    // The kubelet already cuts a volume to the node's allocatable memory.
    if ((lookups.largestNode()?.allocatable.memory ?? total) <= limit) return [];
    const sizes = volumes.map(({ name, size }) => `${name}: ${formatQuantity(size)}`).join(', ');
    return finding('memory-volume-above-default', group, {
      container,
      message:
        `Container ${container} may fill ${formatQuantity(total)} of memory-backed emptyDir (${sizes}). The default ` +
        `limit would cut that to ${formatQuantity(limit)}, less what its processes use.`,
      mend: `Give it a memory limit of its own above ${formatQuantity(total)}, or lower sizeLimit.`,
    });
  });
}
