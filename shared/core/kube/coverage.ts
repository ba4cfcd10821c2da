import { hasMemoryMax } from './cgroup.js';
import { mayCreatePods, runningSpec, type Workload } from './workload.js';

/** How many running pods there are, and how many of them have `memory.max` on their cgroup. */
export interface Coverage {
  readonly pods: number;
  readonly covered: number;
}

/** Static pods are counted apart, since no LimitRange reaches them. */
export function countsForCoverage({ kind, ended, isMirror }: Workload): boolean {
  return kind === 'Pod' && ended === undefined && !isMirror;
}

/** By what the kubelet has applied: a resize that is still pending covers nothing. */
export function isCovered(pod: Workload): boolean {
  return hasMemoryMax(runningSpec(pod));
}

/** Takes any workloads, and counts the pods among them. */
export function coverageOf(workloads: Iterable<Workload>): Coverage {
  const pods = [...workloads].filter(countsForCoverage);
  return { pods: pods.length, covered: pods.filter(isCovered).length };
}

export function sumCoverage(parts: readonly Coverage[]): Coverage {
  const total = (field: keyof Coverage): number => parts.reduce((sum, part) => sum + part[field], 0);
  return { pods: total('pods'), covered: total('covered') };
}

/** Such as "89 of 163 running pods have a memory limit." */
export function describeCoverage({ pods, covered }: Coverage): string {
  return `${covered} of ${pods} running ${pods === 1 ? 'pod has' : 'pods have'} a memory limit.`;
}

/** A Deployment speaks for its ReplicaSets. */
export function isWithoutPods(workload: Workload): boolean {
  return workload.lacksPods === true && mayCreatePods(workload);
}

export const NO_PODS = {
  cause: 'should have pods and has none, so it is down and no count of covered pods includes it',
  fix: 'Its FailedCreate Events say why: see "kubectl get events --field-selector reason=FailedCreate" in its namespace.',
};
