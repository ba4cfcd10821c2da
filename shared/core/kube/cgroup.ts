import { namesAnAmount, type PodSpec, type Resources } from './pod.js';

/** The kubelet's rule for giving the pod's cgroup a `memory.max`. A limit of zero counts as none. */
export function hasMemoryMax(pod: PodSpec): boolean {
  if (isBestEffort(pod) || pod.isResizeUnconfirmed) return false;
  if (hasMemoryLimit(pod.resources)) return true;
  let followsLimitedSidecar = false;
  for (const container of pod.containers) {
    // An init step is checked together with the sidecars that already run beside it.
    if (!hasMemoryLimit(container) && (container.role === 'app' || !followsLimitedSidecar)) return false;
    followsLimitedSidecar ||= container.role === 'sidecar';
  }
  return true;
}

/** Where a pod has `spec.resources`, Kubernetes 1.34 takes the QoS class from that alone, even if it is empty. */
export function isBestEffort({ containers, resources, hasEmptyResources }: PodSpec): boolean {
  return hasEmptyResources === true || ![resources, ...containers].some(namesAnAmount);
}

export function isGuaranteed({ containers, resources }: PodSpec): boolean {
  return (namesAnAmount(resources) ? [resources] : containers).every(({ requests, limits }) =>
    ['cpu', 'memory'].every((name) => limits[name] && (requests[name] ?? limits[name]) === limits[name]),
  );
}

function hasMemoryLimit({ limits }: Resources): boolean {
  return (limits.memory ?? 0n) > 0n;
}
