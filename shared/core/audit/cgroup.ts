import type { PodSpec, Resources } from '../pod.js';

/** The kubelet's rule for giving the pod's cgroup a `memory.max`. A limit of zero counts as none. */
export function hasMemoryMax({ containers, resources }: PodSpec): boolean {
  if (hasMemoryLimit(resources)) return true;
  let followsLimitedSidecar = false;
  for (const container of containers) {
    // An init step is checked together with the sidecars that already run beside it.
    if (!hasMemoryLimit(container) && (container.role === 'app' || !followsLimitedSidecar)) return false;
    followsLimitedSidecar ||= container.role === 'sidecar';
  }
  return containers.length > 0;
}

export function isBestEffort({ containers, resources }: PodSpec): boolean {
  return [resources, ...containers]
    .flatMap(({ requests, limits }) => [requests.cpu, requests.memory, limits.cpu, limits.memory])
    .every((amount) => (amount ?? 0n) === 0n);
}

function hasMemoryLimit({ limits }: Resources): boolean {
  return (limits.memory ?? 0n) > 0n;
}
