import { hasMemoryMax } from '../kube/cgroup.js';
import { isCovered } from '../kube/coverage.js';
import { Owners } from '../kube/owners.js';
import { runningSpec } from '../kube/workload.js';
import type { RolloutPod } from './pod.js';
import type { ActionStep, Step } from './step.js';
import { hasRequests } from './raises.js';
import { withRequests } from '../kube/pod.js';

/** How long a pod without a readiness probe must stay up before it is relied on to serve alone. */
const UNPROBED_SECONDS = 10;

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
  if (step.action === 'resize') return resizeProgress(step, self);

  const successors = successorsOf(step, running);
  const uncovered = successors.find((pod) => !isCovered(pod));
  if (uncovered) return { state: 'failed', why: `its successor ${uncovered.name} has no memory limit either` };
  const small = successors.find(({ stored }) => !hasRequests(stored, step.raises));
  if (small) return { state: 'failed', why: `its successor ${small.name} did not get the raised request` };
  const killed = successors.find(({ wasOomKilled }) => wasOomKilled);
  if (killed) return { state: 'failed', why: `its successor ${killed.name} was OOM-killed` };
  const next = successors.find(({ isReady }) => !isReady) ?? successors[0];
  if (next === undefined) return { state: 'waiting', why: 'it has no successor yet' };
  // Memory need not be why a pod was crashing, and its successor is then no worse than it was.
  const crashesToo = step.action === 'evict' && step.pod.isCrashLooping && next.isCrashLooping;
  if (!next.isReady && !crashesToo) return { state: 'waiting', why: `its successor ${next.name} is not Ready` };
  if (self !== undefined) return { state: 'waiting', why: 'it has not stopped' };
  const how = next.isReady ? 'Ready and covered' : 'covered, and crashes as the old pod did';
  return { state: 'done', why: `its successor ${next.name} is ${how}`, covered: next };
}

/** How far the undoing of a restart has come. It is whole once the old pod is all that is left, and is as it was. */
export function undoProgressOf(step: ActionStep, pods: readonly RolloutPod[]): Progress {
  const running = pods.filter(({ ended }) => ended === undefined);
  const self = running.find(({ uid }) => uid === step.pod.uid);
  if (self === undefined || self.isTerminating) return { state: 'failed', why: 'the old pod is gone' };
  const [left] = successorsOf(step, running);
  if (left !== undefined) return { state: 'waiting', why: `its successor ${left.name} is still there` };
  if (step.pod.isReady && !self.isReady) return { state: 'waiting', why: 'the old pod is not Ready' };
  return { state: 'done', why: 'the old pod goes on running' };
}

/** The `minReadySeconds` that a Deployment gets for its restart, so that the old pod outlasts an early crash of the new. */
export function overlapFor({ action, pod, controller, isUnderWay }: ActionStep): number {
  const isUnproven = action === 'restart' && !isUnderWay && !pod.provesReadiness && controller?.minReadySeconds === 0;
  return isUnproven ? UNPROBED_SECONDS : 0;
}

/** How long to watch a step's pod before the next step, where nobody has said. */
export function defaultPause({ action, pod, replicas }: Step): number {
  const isLastButOne = action === 'evict' && replicas.filter((each) => !isCovered(each)).length === 2;
  return isLastButOne && !pod.provesReadiness ? UNPROBED_SECONDS : 0;
}

/** How a pod that was Ready has failed since, such as "was OOM-killed". One that somebody is removing has not. */
export function relapseOf(before: RolloutPod, now: RolloutPod): string | undefined {
  if (!before.isReady || now.uid !== before.uid || now.isTerminating) return undefined;
  // A killed container may be back, and Ready, before the next look.
  if (now.restarts > before.restarts) return now.wasOomKilled ? 'was OOM-killed' : 'has restarted';
  return now.isReady ? undefined : 'is no longer Ready';
}

function resizeProgress({ pod: before, raises }: ActionStep, pod: RolloutPod | undefined): Progress {
  if (pod === undefined) return { state: 'failed', why: 'it ended during the resize' };
  const relapse = relapseOf(before, pod);
  if (relapse !== undefined) return { state: 'failed', why: `it ${relapse}` };
  if (pod.restarts > before.restarts || !pod.runsAllContainers)
    return { state: 'failed', why: 'a container stopped, so the limit may not have reached its cgroup' };
  if (pod.pendingResize !== undefined) {
    const { reason, message } = pod.pendingResize;
    return { state: reason === 'Infeasible' ? 'failed' : 'waiting', why: `its kubelet says ${reason} (${message})` };
  }
  if (!hasRequests(withRequests(runningSpec(pod), pod.allocated), raises))
    return { state: 'waiting', why: 'its kubelet has not applied the request' };
  // Its containers have run all through, which is the confirmation.
  return hasMemoryMax({ ...runningSpec(pod), isResizeUnconfirmed: false }) && pod.reportsResources && !pod.isResizing
    ? { state: 'done', why: `its kubelet has applied the ${isCovered(before) ? 'request' : 'limit'}`, covered: pod }
    : { state: 'waiting', why: 'its kubelet has not applied the limit' };
}

function successorsOf({ pod: old, workload, replicas, action }: ActionStep, pods: readonly RolloutPod[]): RolloutPod[] {
  const known = new Set((action === 'restart' ? [old] : replicas).map(({ uid }) => uid));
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
