import { isCovered } from '../kube/coverage.js';
import { Owners } from '../kube/owners.js';
import type { RolloutPod } from './objects.js';
import type { ActionStep } from './step.js';

export interface Progress {
  readonly state: 'done' | 'waiting' | 'failed';
  /** A clause, such as "its successor web-1 is not Ready". */
  readonly why: string;
  /** Once it is done, the pod that is covered. */
  readonly covered?: RolloutPod;
}

/** How far a step has come, by the pods that its namespace has now. */
export function progressOf(step: ActionStep, pods: readonly RolloutPod[]): Progress {
  const running = pods.filter(({ ended }) => ended === undefined);
  const self = running.find(({ uid }) => uid === step.pod.uid);
  if (step.action === 'resize') return resizeProgress(step.pod, self);

  const successors = successorsOf(step, running);
  const uncovered = successors.find((pod) => !isCovered(pod));
  if (uncovered) return { state: 'failed', why: `its successor ${uncovered.name} has no memory limit either` };
  const killed = successors.find(({ wasOomKilled }) => wasOomKilled);
  if (killed) return { state: 'failed', why: `its successor ${killed.name} was OOM-killed` };
  const next = successors.find(({ isReady }) => !isReady) ?? successors[0];
  if (next === undefined) return { state: 'waiting', why: 'it has no successor yet' };
  if (!next.isReady) return { state: 'waiting', why: `its successor ${next.name} is not Ready` };
  if (self !== undefined) return { state: 'waiting', why: 'it has not stopped' };
  return { state: 'done', why: `its successor ${next.name} is Ready and covered`, covered: next };
}

/** How a pod that was Ready has failed since, such as "was OOM-killed". One that somebody is removing has not. */
export function relapseOf(before: RolloutPod, now: RolloutPod): string | undefined {
  if (!before.isReady || now.uid !== before.uid || now.isTerminating) return undefined;
  // A killed container may be back, and Ready, before the next look.
  if (now.restarts > before.restarts) return now.wasOomKilled ? 'was OOM-killed' : 'has restarted';
  return now.isReady ? undefined : 'is no longer Ready';
}

function resizeProgress(before: RolloutPod, pod: RolloutPod | undefined): Progress {
  if (pod === undefined) return { state: 'failed', why: 'it ended during the resize' };
  const relapse = relapseOf(before, pod);
  if (relapse !== undefined) return { state: 'failed', why: `it ${relapse}` };
  if (pod.pendingResize !== undefined) {
    const { reason, message } = pod.pendingResize;
    return { state: reason === 'Infeasible' ? 'failed' : 'waiting', why: `its kubelet says ${reason} (${message})` };
  }
  return isCovered(pod) && pod.reportsResources && !pod.isResizing
    ? { state: 'done', why: 'its kubelet has applied the limit', covered: pod }
    : { state: 'waiting', why: 'its kubelet has not applied the limit' };
}

function successorsOf({ pod: old, workload, replicas }: ActionStep, pods: readonly RolloutPod[]): RolloutPod[] {
  const known = new Set(replicas.map(({ uid }) => uid));
  const owners = new Owners();
  return pods.filter((pod) => {
    if (known.has(pod.uid) || pod.isTerminating) return false;
    owners.add(pod);
    const { kind, name } = owners.workloadOf(pod);
    // Pods alone do not show that a ReplicaSet is an Argo Rollout's.
    const isSibling = pod.controller?.kind === old.controller?.kind && pod.controller?.name === old.controller?.name;
    const isOfWorkload = isSibling || (kind === workload.kind && name === workload.name);
    return isOfWorkload && (kind !== 'DaemonSet' || pod.node === old.node);
  });
}
