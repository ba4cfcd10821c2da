import { hasMemoryMax } from '../../kube/cgroup.js';
import { isWithoutPods, NO_PODS } from '../../kube/coverage.js';
import { runningSpec } from '../../kube/workload.js';
import { successorOf, type WorkloadGroup } from '../../analysis/workload-group.js';
import { type Verdict, withoutMemoryMax } from '../verdict.js';
import { type Finding, finding } from './rules.js';
import { howToCover } from '../../analysis/how-to-cover.js';

/** Why a workload's pods have no `memory.max`, where the cause lies with the workload. */
export function unprotectedFindings(
  group: WorkloadGroup,
  verdict: Verdict,
  hasHandler: (node: string | undefined) => boolean,
): Finding[] {
  if (verdict === 'static') return [];
  return [
    ...missingPods(group),
    ...zeroLimits(group),
    ...emptyResources(group),
    ...(group.pods.some(({ node }) => hasHandler(node)) ? pendingResizes(group) : []),
    ...(verdict === 'on-restart' ? olderPods(group, hasHandler) : []),
  ];
}

function missingPods(group: WorkloadGroup): Finding[] {
  if (!isWithoutPods(group.model) || group.pods.length > 0) return [];
  return [finding('no-pods', group, { message: `It ${NO_PODS.cause}.`, mend: NO_PODS.fix })];
}

function emptyResources(group: WorkloadGroup): Finding[] {
  const judged = group.pods.length > 0 ? group.pods : [group.model];
  if (!judged.some((pod) => runningSpec(pod).hasEmptyResources && successorOf(group, pod).hasEmptyResources)) return [];
  return [
    finding('empty-pod-resources', group, {
      message:
        'Its pods have a pod-level "resources" field that names no amount. Kubernetes then classes them BestEffort, ' +
        'and the kubelet gives them no memory.max whatever limits their containers have.',
      mend: 'Remove "resources" from the pod spec, or give it a request or a limit above zero.',
    }),
  ];
}

function pendingResizes(group: WorkloadGroup): Finding[] {
  const [first, ...others] = withoutMemoryMax(group.pods).filter(({ stored }) => hasMemoryMax(stored));
  if (first === undefined) return [];
  const pods = others.length === 0 ? `pod ${first.name}` : `pod ${first.name} and ${others.length} more`;
  const advice = runningSpec(first).isResizeUnconfirmed
    ? {
        message:
          `Nothing shows that a container of ${pods} was running when it was resized. The kubelet then reports the ` +
          "new limit without writing the pod's memory.max.",
        ...howToCover(group),
      }
    : {
        message: `The spec of ${pods} has a memory limit from a resize that the kubelet has not carried out, so it runs without one.`,
        mend: "The pod's PodResizePending condition says why. Lower the new request or make room on the node, or replace the pod.",
      };
  return [finding('resize-pending', group, advice)];
}

function zeroLimits(group: WorkloadGroup): Finding[] {
  return group.model.pod.containers
    .filter(({ limits }) => limits.memory === 0n)
    .map(({ name }) =>
      finding('zero-limit', group, {
        container: name,
        message: `Container ${name} has a memory limit of 0. The kubelet reads that as no limit, and no default replaces it.`,
        mend: 'Remove the limit, or set a real one.',
      }),
    );
}

/** Without Talos's handler, a restart for a limit buys nothing. */
function olderPods(group: WorkloadGroup, hasHandler: (node: string | undefined) => boolean): Finding[] {
  const pods = withoutMemoryMax(group.pods)
    .filter(({ node }) => hasHandler(node))
    .map(({ name }) => name);
  const [first] = pods;
  if (first === undefined) return [];
  const message =
    pods.length === 1
      ? `Pod ${first} was created without a memory limit, and a new pod would get one.`
      : `${pods.length} pods were created without a memory limit, and new pods would get one.`;
  return [finding('predates-default', group, { message, ...howToCover(group) })];
}
