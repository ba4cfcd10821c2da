import { oomHandlerOf, UPGRADE } from '../kube/talos.js';
import { formatMemory } from '../kube/pod-metrics.js';
import type { Victim } from '../analysis/victims.js';
import { requestOf, withMemoryDefaults } from '../kube/pod.js';
import { groupBy } from '../base/group-by.js';
import { allowsNode, closingTaint } from '../kube/placement.js';
import { max, type Quantity } from '../kube/quantity.js';
import { runningSpec } from '../kube/workload.js';
import type { RolloutNode } from './input.js';
import { priorityOf } from '../kube/workload.js';
import type { RolloutPod } from './pod.js';
import { isInfeasible } from './resize.js';
import { type ActionStep, including, type Skip, skip, type SkipReason } from './step.js';
import { freeMemory } from '../analysis/free-memory.js';

const nameOf = ({ namespace, name }: Victim | RolloutPod): string => `${namespace}/${name}`;

/** A node as the steps so far would leave it. */
export class NodeForecast {
  private readonly victims: Map<string, Victim>;
  private free: Quantity | undefined;
  private readonly criticalAndLeft: ReadonlySet<string>;

  constructor(
    private readonly node: RolloutNode,
    pods: readonly RolloutPod[],
    isPlanned: (pod: RolloutPod) => boolean,
  ) {
    this.victims = new Map(node.victims.map((victim) => [nameOf(victim), victim]));
    this.free = freeMemory(node, pods);
    this.criticalAndLeft = new Set(pods.filter((pod) => priorityOf(pod).isCritical && !isPlanned(pod)).map(nameOf));
  }

  /** Counts the step in, unless it gives an objection. */
  admit(step: ActionStep, include: readonly SkipReason[]): Skip | undefined {
    if (step.isUnderWay) return undefined;
    if (this.node.isUnreachable)
      return skip('Unhealthy', `The kubelet of ${this.node.name} does not answer.`, 'Fix the node first.');
    const { pod } = step;
    const added = addedRequest(step);
    const unschedulable = step.action === 'evict' ? this.unschedulable(step) : undefined;
    if (unschedulable?.reason === 'NoController' || (unschedulable && !include.includes('NoRoom')))
      return unschedulable;
    // For a raise the scheduler or the kubelet would preempt another pod, so nobody can ask for that.
    const lack = !isRaised(step) && include.includes('NoRoom') ? undefined : this.lackOfRoom(step, added);
    if (lack !== undefined) return skip('NoRoom', lack, 'Make room on the node first.');
    const risk = include.includes('NodeAtRisk') ? undefined : this.risk(pod);
    if (risk !== undefined) return risk;

    if (this.free !== undefined) this.free -= added;
    this.victims.delete(nameOf(pod));
    return undefined;
  }

  /** A new taint, a cordon or a changed label leaves a running pod alone, and keeps its successor out. */
  private unschedulable(step: ActionStep): Skip | undefined {
    const [{ node }, { controller, pod }] = [this, step];
    const [placement, isDaemon] = [controller?.placement, controller?.kind === 'DaemonSet'];
    const isUnwanted = placement !== undefined && node.labels !== undefined && !allowsNode(placement, node);
    if (isDaemon && isUnwanted) {
      const why = `Its DaemonSet no longer tolerates or selects ${node.name}, and would start no successor there.`;
      return skip('NoController', why, "Fix its tolerations or the node's labels first.");
    }
    const { isCritical, hostNetwork } = pod;
    const taint = closingTaint(node, { tolerations: placement?.tolerations ?? [], isDaemon, isCritical, hostNetwork });
    if (taint === undefined && !isUnwanted) return undefined;
    const cause = taint === undefined ? 'is tainted or no longer selected' : `has the taint ${taint}`;
    const fix = isDaemon ? 'Fix the node first.' : `Run ${including(step, 'NoRoom')} if it can go to another node.`;
    return skip('NoRoom', `${node.name} ${cause}, so its successor may not start.`, fix);
  }

  private lackOfRoom(step: ActionStep, added: Quantity): string | undefined {
    const [{ pod }, { free, node }] = [step, this];
    if (pod.pendingResize && !isInfeasible(pod))
      return `Its kubelet has put off a resize (${pod.pendingResize.message}).`;
    if (free === undefined) return isRaised(step) ? `It is not known how much room ${node.name} has.` : undefined;
    const needed =
      isRaised(step) && overlaps(step)
        ? requestOf(withMemoryDefaults(step.next, step.defaults)) + (pod.overhead ?? 0n)
        : added;
    if (needed <= free || (needed === 0n && !step.successorIsRaised)) return undefined;
    if (needed === 0n) return `${node.name} lacks ${formatMemory(-free)} for the requests of its pods.`;
    const claim =
      needed === added
        ? `It would request ${formatMemory(added)} more than it does`
        : `Its successor would request ${formatMemory(needed)} beside it`;
    return `${claim}, and ${node.name} has ${formatMemory(max(free, 0n))} left.`;
  }

  private risk(pod: RolloutPod): Skip | undefined {
    const { name, osImage } = this.node;
    const { isAbsent, killsZeroScore } = oomHandlerOf(osImage);
    const [first, next] = this.victims.values();
    if (isAbsent || first === undefined || nameOf(first) !== nameOf(pod)) return undefined;
    if (next === undefined) {
      const why = `It is the last pod without a limit on ${name}, where ${osImage} would then kill any cgroup, the kubelet and etcd included.`;
      return killsZeroScore ? skip('NodeAtRisk', why, `${UPGRADE}.`) : undefined;
    }
    if (!next.static && !this.criticalAndLeft.has(nameOf(next))) return undefined;
    const what = `the ${next.static ? 'static' : 'system-critical'} pod ${nameOf(next)}`;
    const why = `Covering it would make ${what} the first victim on ${name}.`;
    const spare = `Apply the OOMConfig that "headroom audit" prints, and then pass --include NodeAtRisk.`;
    return skip('NodeAtRisk', why, next.static ? spare : 'Give that pod a memory limit first.');
  }
}

export function forecastNodes(
  nodes: readonly RolloutNode[],
  pods: readonly RolloutPod[],
  isPlanned: (pod: RolloutPod) => boolean,
): ReadonlyMap<string | undefined, NodeForecast> {
  const podsOn = groupBy(pods, ({ node }) => node);
  return new Map(nodes.map((node) => [node.name, new NodeForecast(node, podsOn.get(node.name) ?? [], isPlanned)]));
}

function isRaised({ raises, successorIsRaised = false }: ActionStep): boolean {
  return successorIsRaised || raises.size > 0;
}

function addedRequest({ pod, next, defaults }: ActionStep): Quantity {
  const running = runningSpec(pod);
  if (next === running && running.containers.every(({ requests }) => requests.memory !== undefined)) return 0n;
  return max(requestOf(withMemoryDefaults(next, defaults)) - requestOf(running), 0n);
}

/** Whether the successor is scheduled while the old pod still holds its room. */
function overlaps({ action, controller }: ActionStep): boolean {
  return action !== 'resize' && controller?.kind !== 'DaemonSet' && controller?.kind !== 'StatefulSet';
}
