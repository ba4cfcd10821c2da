import { runningSpec } from '../kube/workload.js';
import type { PodSpec } from '../kube/pod.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import { type WorkloadGroup, successorOf } from '../analysis/workload-group.js';
import type { PodSource } from '../analysis/pod-source.js';

export const VERDICTS = ['protected', 'on-restart', 'exposed', 'at-risk', 'static'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** The worst of its pods decides. Without pods, the template stands for one that was created before any default. */
export function verdictOf(group: WorkloadGroup, admit: (pod: PodSpec) => PodSpec): Verdict {
  const { model, pods } = group;
  if (model.isMirror) return 'static';
  const unlimited = withoutMemoryMax(pods.length > 0 ? pods : [model]);
  if (unlimited.length === 0) return 'protected';
  return unlimited.every((pod) => hasMemoryMax(admit(successorOf(group, pod)))) ? 'on-restart' : 'exposed';
}

export function withoutMemoryMax(pods: readonly PodSource[]): PodSource[] {
  return pods.filter((pod) => !hasMemoryMax(runningSpec(pod)));
}
