import { withPerPodDefault } from '../admit/defaults.js';
import { hasMemoryMax, isBestEffort } from '../kube/cgroup.js';
import { refusingTaint } from '../kube/placement.js';
import { type Container, isLimitFree, type PodSpec, withMemoryDefaults } from '../kube/pod.js';
import { formatQuantity, type Quantity } from '../kube/quantity.js';
import { runningSpec } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import type { Candidate } from './candidates.js';
import { isCustomResource } from '../kube/operators.js';
import type { RolloutPod } from './pod.js';
import type { ActionStep } from './step.js';
import { raisesInPlace } from './raises.js';
import { isCovered } from '../kube/coverage.js';

/** Whether a resize would give the pod its limits and its raises without restarting a container. */
export function isResizable(candidate: Candidate, defaults: Defaults): boolean {
  const [{ pod, successor }, raises] = [candidate, raisesInPlace(candidate, defaults)];
  if ((raises.size === 0 && isCovered(pod)) || pod.restartedByResize.some((name) => raises.has(name))) return false;
  const spec = runningSpec(pod);
  const running = spec.isResizeUnconfirmed ? { ...spec, isResizeUnconfirmed: false } : spec;
  // Where the template has a limit of its own by now, the audit has not judged the default for that container.
  const wantsDefault = new Set(successor.containers.filter(isLimitFree).map(({ name }) => name));
  return (
    pod.controller !== undefined &&
    !isCustomResource(pod.controller) &&
    pod.reportsResources &&
    !isBestEffort(running) &&
    hasMemoryMax(withMemoryDefaults(running, defaults)) &&
    running.containers
      .filter(isLimitFree)
      .every(({ name, role }) => role !== 'init' && wantsDefault.has(name) && !pod.restartedByResize.includes(name))
  );
}

/** The part of a pod spec that a resize must send. It is empty where LimitRanger fills it in, as it does a new pod. */
export function resizePatch({ pod, defaults, isPerPod, raises }: ActionStep): object {
  const spelled = (memory: Quantity | undefined): object | undefined =>
    memory === undefined ? memory : { memory: formatQuantity(memory) };
  const sized = (role: Container['role']): object[] =>
    pod.stored.containers
      .filter((each) => each.role === role && ((isPerPod && isLimitFree(each)) || raises.has(each.name)))
      .map((each) => {
        const { requests, limits } =
          isPerPod && isLimitFree(each) ? withPerPodDefault(each, pod.stored, defaults) : each;
        return {
          name: each.name,
          resources: { requests: spelled(raises.get(each.name) ?? requests.memory), limits: spelled(limits.memory) },
        };
      });
  const lists = Object.entries({ containers: sized('app'), initContainers: sized('sidecar') });
  return Object.fromEntries(lists.filter(([, containers]) => containers.length > 0));
}

export function isInfeasible({ pendingResize }: RolloutPod): boolean {
  return pendingResize?.reason === 'Infeasible';
}

/** Why its kubelet would not carry a resize through to the pod's cgroup. `refusing` nodes have turned one down before. */
export function kubeletObstacle(
  candidate: Candidate,
  defaults: Defaults,
  refusing: ReadonlySet<unknown>,
): string | undefined {
  const { pod, nodes } = candidate;
  const [node, running] = [nodes.get(pod.node), runningSpec(pod)];
  if (running.isResizeUnconfirmed) return 'an earlier resize may not have reached its cgroup';
  if (!pod.runsAllContainers) return 'a container is not running, so the limit would not reach its cgroup';
  if (isInfeasible(pod) || refusing.has(pod.node)) return 'its kubelet has called such a resize infeasible';
  if (node?.isWindows) return 'its node runs Windows';
  if (node === undefined || pod.isCritical) return undefined;
  const addsRequest = running.containers.some((each) => isLimitFree(each) && each.requests.memory === undefined);
  if (node.hasSwap && (addsRequest || raisesInPlace(candidate, defaults).size > 0))
    return 'its node has swap, under which no request can be added';
  return refusingTaint(node) && 'its node is under disk or PID pressure';
}

const amountsOf = ({ name, requests, limits }: Container): string[] =>
  Object.entries({ requests, limits }).flatMap(([field, list]) =>
    Object.entries(list).flatMap(([resource, amount]) =>
      resource === 'memory' ? [] : `${name} ${field} ${resource} ${amount}`,
    ),
  );

/** A resize takes every LimitRange's defaults, and a CPU limit would throttle the pod, or restart it. */
export function changesOnlyMemory(before: PodSpec, after: PodSpec): boolean {
  const known = new Set(before.containers.flatMap(amountsOf));
  return after.containers.flatMap(amountsOf).every((each) => known.has(each));
}
