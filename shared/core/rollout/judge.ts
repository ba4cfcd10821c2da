// What to do with one pod, as far as its namespace decides. What its node decides is in nodes.ts.
import { hasMemoryMax, isBestEffort } from '../kube/cgroup.js';
import { isLimitFree, withMemoryDefaults } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import { runningSpec } from '../kube/workload.js';
import { describeBlocker, mendForBlocker } from '../protect/explain.js';
import type { Defaults } from '../settings.js';
import { barrierTo } from './barriers.js';
import type { Candidate } from './candidates.js';
import { type RolloutInput, type Trial, trialKey } from './input.js';
import { optOutOf, type RolloutPod } from './objects.js';
import { isCustomResource, operatorsWay } from './operators.js';
import type { Action, Skip, SkipReason, Step } from './step.js';

const skip = (reason: SkipReason, message: string): Skip => ({ reason, message });

export function judge(candidate: Candidate, { trials, include = [] }: RolloutInput): Step {
  const { pod, workload, owner, controller, replicas, standing } = candidate;
  const skipped = (why: Skip): Step => ({ pod, workload, owner, controller, replicas, action: 'skip', ...why });

  const obstacle = irreplaceable(candidate) ?? ownBlocker(candidate);
  if (obstacle !== undefined) return skipped(obstacle);
  if (!standing.ok) return skipped(skip('NoDefault', standing.problem));
  const defaults = standing.value;

  const trialOf = (action: Action): Trial => trials?.get(trialKey(candidate, action)) ?? { result: 'covered' };
  const resizes = isResizable(candidate, defaults) && trialOf('resize').result === 'covered';
  const action = resizes ? 'resize' : canSurge(candidate) ? 'restart' : 'evict';
  const objection =
    (resizes ? undefined : futile(candidate, defaults, trialOf(action))) ??
    [...objections(candidate, action)].find(({ reason }) => !include.some((each) => each === reason)) ??
    barrierTo(action, candidate);
  if (objection !== undefined) return skipped(objection);
  const next = resizes ? runningSpec(pod) : candidate.successor;
  const message = describe(candidate, action, defaults);
  return { pod, workload, owner, controller, replicas, action, defaults, next, reason: 'PredatesDefault', message };
}

function irreplaceable({ pod, hasController }: Candidate): Skip | undefined {
  if (pod.isMirror)
    return skip('Static', "No LimitRange reaches a static pod. Set a memory limit in the node's configuration.");
  if (pod.controller === undefined || !(hasController || isCustomResource(pod.controller)))
    return skip('NoController', 'No controller would bring it back. Create it anew when it can be spared.');
  if (pod.controller.kind === 'Job') return skip('Job', 'Let it finish: the next run gets the default.');
  if (pod.isTerminating)
    return { ...skip('Unhealthy', 'It is being deleted already. Let it go.'), settlingSince: pod.changedAt };
  return undefined;
}

function ownBlocker({ pod, workload, home }: Candidate): Skip | undefined {
  const own = home.standingBlockers.find(
    ({ kind, name, pods }) => (kind === workload.kind && name === workload.name) || pods.includes(pod.name),
  );
  return own && skip('WouldBeRefused', `${describeBlocker(own)}. First ${mendForBlocker(own)}.`);
}

function isResizable({ pod, successor }: Candidate, defaults: Defaults): boolean {
  const running = runningSpec(pod);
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

/** An owner would undo the edit of the template, or cancel the update part-way. */
function canSurge({ pod, controller }: Candidate): boolean {
  if (controller?.kind !== 'Deployment') return false;
  return controller.replicas === 1 && controller.surges && controller.owners.length === 0 && !pod.isExclusive;
}

function futile({ successor }: Candidate, defaults: Defaults, trial: Trial): Skip | undefined {
  if (trial.result === 'refused')
    return skip('WouldBeRefused', `The API server refuses its successor, so mend that first: ${trial.why}`);
  if (trial.result === 'covered' && hasMemoryMax(withMemoryDefaults(successor, defaults))) return undefined;
  return skip('NoDefault', 'Its successor would have no memory limit either. "headroom audit" looks for the cause.');
}

function* objections(candidate: Candidate, action: Action): Generator<Skip> {
  const { pod, owner, controller, replicas, home, budgets, trouble, ailingPeer, sideEffects } = candidate;
  const optOut = pod.optOut ?? controller?.optOut ?? optOutOf(home.namespace);
  if (optOut !== undefined) yield skip('OptedOut', `It is opted out by ${optOut}. Ask whoever set that.`);
  if (action !== 'resize' && isCustomResource(owner))
    yield skip(
      'OperatorOwned',
      `It needs replacing, and belongs to ${owner.kind} ${owner.name}. ${operatorsWay(owner)}`,
    );
  for (const { rule, message, mend } of sideEffects)
    yield skip(rule === 'usage-near-default' ? 'NearLimit' : 'SideEffect', `${message} ${mend}`);
  // This is what a failed resize leaves behind, and the next run must not take the others down with it.
  if (action === 'resize' && pod.isReady && ailingPeer !== undefined) {
    const message = `Pod ${ailingPeer.name} is not Ready under its memory limit. Find out why before this one gets one.`;
    yield { reason: 'Unhealthy', message, settlingSince: ailingPeer.changedAt };
  }
  if (action === 'resize') return;

  if (trouble !== undefined)
    yield { ...trouble, reason: 'Unhealthy', message: `${trouble.message} Run this again when all are Ready.` };
  if (action === 'restart') return;

  // A budget may span a whole namespace. Only a pod that runs the same program can stand in for this one.
  const canStandIn = (other: RolloutPod): boolean => other !== pod && (other.isReady || !pod.isReady);
  const isPeer = (other: RolloutPod): boolean => canStandIn(other) && other.image === pod.image;
  const isAlone = !replicas.some(canStandIn) && !budgets.some(({ pods }) => pods.some(isPeer));
  if (isAlone && controller?.kind !== 'DaemonSet') {
    const mend = 'Add a replica, or pass --include SingleReplica when it can be spared.';
    const only = replicas.length === 1 ? 'only' : 'only Ready';
    yield skip('SingleReplica', `It is the ${only} pod of its workload, which an eviction would take down. ${mend}`);
  }
  for (const { name } of budgets.filter(({ allowsNone }) => allowsNone))
    yield skip('BudgetBlocked', `PodDisruptionBudget ${name} allows no eviction. Add a replica, or loosen the budget.`);
}

function describe({ pod, controller, successor }: Candidate, action: Action, { limit }: Defaults): string {
  const gain = `the default limit of ${formatQuantity(limit)}`;
  if (action === 'resize') return `It gets ${gain} in place, without a restart.`;
  const how = action === 'restart' ? 'is Ready before this pod stops' : 'replaces it once it is evicted';
  const scratch = pod.scratchVolumes.join(', ');
  const loss = scratch && ` What it keeps in an ephemeral volume or an emptyDir is lost: ${scratch}.`;
  const update = controller?.updatesOnDelete
    ? ' Under OnDelete, it also picks up changes that wait in the template.'
    : '';
  const limits = successor.containers.some(isLimitFree) ? gain : 'the limits that its template has by now';
  return `A pod under ${limits} ${how}.${loss}${update}`;
}
