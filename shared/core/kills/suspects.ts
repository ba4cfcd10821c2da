import { workingSetOf } from '../kube/exposure.js';
import { formatMemory, type PodUsage } from '../kube/pod-metrics.js';
import { aggregate, type PodSpec, requestOf } from '../kube/pod.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import { Mi } from '../kube/quantity.js';
import type { Suspect } from './kill.js';
import type { Placed, ClusterIndex } from './cluster-index.js';

/** Below these a pod does not stand out. */
const LEAST_PRESSURE = 1;
const LEAST_PERCENT_OF_LIMIT = 80;
const LEAST_EXCESS = 32n * Mi;

/** A node's measured pods, by memory pressure, then by nearness to their limit, then by use above their request. */
export function suspectsOn(
  node: string,
  cluster: ClusterIndex,
  measure: (pod: Placed) => PodUsage | undefined,
): Suspect[] {
  return cluster
    .podsOn(node)
    .flatMap((pod) => {
      const usage = measure(pod);
      return usage ? { pod, ...signsOf(cluster.specOf(pod), usage) } : [];
    })
    .filter(({ pressure, nearness, excess }) => pressure + nearness + excess > 0)
    .sort((a, b) => b.pressure - a.pressure || b.nearness - a.nearness || b.excess - a.excess)
    .map(({ pod, why }) => ({ namespace: pod.namespace, pod: pod.name, why }));
}

function signsOf(spec: PodSpec, usage: PodUsage): { pressure: number; nearness: number; excess: number; why: string } {
  const use = workingSetOf(usage);
  const limit = hasMemoryMax(spec) && (spec.resources.limits.memory || aggregate(spec.containers, 'limits', 'memory'));
  const [stalled, percent] = [usage.cgroup?.pressure ?? 0, limit ? Number((100n * use) / limit) : 0];
  const over = use - requestOf(spec);
  const pressure = stalled >= LEAST_PRESSURE ? stalled : 0;
  const nearness = percent >= LEAST_PERCENT_OF_LIMIT ? percent : 0;
  const excess = over >= LEAST_EXCESS ? Number(over) : 0;
  const signs = [
    `now uses ${formatMemory(use)}`,
    nearness > 0 && `${nearness}% of its limit`,
    excess > 0 && `${formatMemory(over)} above its request`,
    pressure > 0 && `stalled on memory ${Math.round(pressure)}% of the last minute`,
  ];
  return { pressure, nearness, excess, why: signs.filter(Boolean).join(', ') };
}
