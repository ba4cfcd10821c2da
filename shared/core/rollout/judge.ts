// What to do with one pod, as far as its workload decides. What the steps before it leave of its node is in nodes.ts.
import { hasMemoryMax } from '../kube/cgroup.js';
import { isLimitFree, withMemoryDefaults, withRequests } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import { runningSpec } from '../kube/workload.js';
import { describeBlocker, fixForBlocker } from '../protect/explain.js';
import type { Defaults } from '../kube/defaults.js';
import { barrierTo } from './barriers.js';
import type { Candidate } from './candidates.js';
import { missingEvidence } from './evidence.js';
import { type RolloutInput, type DryRunResult, dryRunKey } from './input.js';
import { isCustomResource } from '../kube/operators.js';
import { optOutOf } from './opt-out.js';
import { isResizable, kubeletObstacle } from './resize.js';
import { canSurge, isMidRestart } from './restart.js';
import { type Action, type ActionStep, including, type Skip, skip, type Step, type Target } from './step.js';
import { describeRaises } from '../protect/requests.js';
import { aimOfReplacement, lackOfGain, raisesInPlace, raisesOfSuccessor } from './raises.js';
import { isCovered } from '../kube/coverage.js';

/** `refusing` are the nodes whose kubelet has called a resize of ours infeasible. */
export function judge(candidate: Candidate, input: RolloutInput, refusing: ReadonlySet<unknown>): Step {
  const { pod, workload, owner, controller, replicas, current, successor, scope } = candidate;
  const target = { pod, workload, owner, controller, replicas };
  if (isMidRestart(candidate) && !pod.isTerminating) {
    const message = 'An earlier run left its restart unfinished. It is waited for once more, and else undone.';
    const aim = { reason: aimOfReplacement(candidate), raises: new Map(), defaults: scope.settings, next: successor };
    return { ...target, ...aim, action: 'restart', isUnderWay: true, message };
  }
  const obstacle = irreplaceable(candidate) ?? ownBlocker(candidate);
  if (obstacle !== undefined) return { ...target, action: 'skip', ...obstacle };
  if (!current.ok) return { ...target, action: 'skip', reason: 'NoDefault', message: current.problem };

  const defaults = current.value;
  const aimOf = (action: Action): ActionStep['reason'] =>
    action !== 'resize' ? aimOfReplacement(candidate) : isCovered(pod) ? 'BelowRequest' : 'PredatesDefault';
  const dryRunOf = (action: Action): DryRunResult =>
    input.trials?.get(dryRunKey({ pod, reason: aimOf(action) }, action)) ?? { result: 'covered' };
  const { action, preface } = chooseAction(candidate, defaults, dryRunOf('resize'), refusing);
  const objection =
    (action === 'resize' ? undefined : futile(candidate, defaults, dryRunOf(action))) ??
    firstOf(objections(candidate, action).filter(({ reason }) => !input.include?.some((each) => each === reason))) ??
    barrierTo(action, candidate);
  if (objection !== undefined) return { ...target, action: 'skip', ...objection, message: preface + objection.message };

  const step = stepFor(candidate, { action, reason: aimOf(action), defaults, ...target }, dryRunOf(action));
  return preface === '' ? step : { ...step, message: preface + step.message };
}

function stepFor(
  candidate: Candidate,
  chosen: Target & Pick<ActionStep, 'action' | 'reason' | 'defaults'>,
  dryRun: DryRunResult,
): ActionStep {
  const [isResize, lacksRaises] = [chosen.action === 'resize', dryRun.result === 'covered' && dryRun.lacksRaises];
  const raises = lacksRaises ? new Map() : (isResize ? raisesInPlace : raisesOfSuccessor)(candidate, chosen.defaults);
  const step = {
    raises,
    ...chosen,
    successorIsRaised: !isResize && candidate.admitted.size > 0,
    isPerPod: candidate.scope.otherDefault?.from === 'admit',
    next: withRequests(isResize ? runningSpec(chosen.pod) : candidate.successor, raises),
  };
  const caveat = lacksRaises ? " Its request is not raised; check that admit's webhook runs." : '';
  return { message: describeStep(step) + caveat, ...step };
}

/** A resize that gives the limit alone, for a node that lacks the room for the raises. */
export function withoutRaises(step: ActionStep, { message }: Skip): ActionStep {
  const smaller = { ...step, raises: new Map(), next: runningSpec(step.pod) };
  return { ...smaller, message: `${describeStep(smaller)} Its request is not raised. ${message}` };
}

/** The gentlest that would work. `preface` says why that is not a resize, where the pod's spec would allow one. */
function chooseAction(
  candidate: Candidate,
  defaults: Defaults,
  resize: DryRunResult,
  refusing: ReadonlySet<unknown>,
): { action: Action; preface: string } {
  const replacement = (): Action => (canSurge(candidate) ? 'restart' : 'evict');
  if (!isResizable(candidate, defaults) || resize.result !== 'covered') return { action: replacement(), preface: '' };
  const obstacle = kubeletObstacle(candidate, defaults, refusing);
  if (obstacle === undefined) return { action: 'resize', preface: '' };
  return { action: replacement(), preface: `It is not resized, as ${obstacle}. ` };
}

function irreplaceable({ pod, hasController }: Candidate): Skip | undefined {
  if (pod.isMirror)
    return skip('Static', 'No LimitRange reaches a static pod.', "Set a memory limit in the node's configuration.");
  if (pod.controller === undefined || !(hasController || isCustomResource(pod.controller)))
    return skip('NoController', 'No controller would bring it back.', 'Create it anew when it can be spared.');
  if (pod.controller.kind === 'Job')
    return skip('Job', 'It belongs to a Job.', 'Let it finish: the next run gets the default.');
  if (pod.isTerminating)
    return { ...skip('Unhealthy', 'It is being deleted already.', 'Let it go.'), settlingSince: pod.changedAt };
  return undefined;
}

function ownBlocker({ pod, workload, scope }: Candidate): Skip | undefined {
  const own = scope.standingBlockers.find(
    ({ kind, name, pods }) => (kind === workload.kind && name === workload.name) || pods.includes(pod.name),
  );
  return own && skip('WouldBeRefused', `${describeBlocker(own)}.`, `First ${fixForBlocker(own)}.`);
}

function futile(candidate: Candidate, defaults: Defaults, dryRunResult: DryRunResult): Skip | undefined {
  const { successor, scope } = candidate;
  if (dryRunResult.result === 'refused')
    return skip(
      'WouldBeRefused',
      `The API server refuses its successor: ${dryRunResult.why}.`,
      'Fix that, and leave it running until then.',
    );
  if (dryRunResult.result === 'covered' && hasMemoryMax(withMemoryDefaults(successor, defaults))) return undefined;
  if (aimOfReplacement(candidate) === 'BelowRequest')
    return skip('NoDefault', 'Its successor would not get the raised request.', "Check that admit's webhook runs.");
  if (scope.otherDefault?.from === 'admit')
    return skip(
      'NoDefault',
      'Its namespace is held, and admit gives its successor no limit.',
      'Do what "headroom status" advises, or check that admit runs.',
    );
  return skip(
    'NoDefault',
    'Its successor would have no memory limit either.',
    'Fix the cause that "headroom audit" names, or set a limit in its template.',
  );
}

function objections(candidate: Candidate, action: Action): Skip[] {
  const { pod, controller, scope, sideEffects } = candidate;
  const optOut = pod.optOut ?? controller?.optOut ?? optOutOf(scope.namespace);
  const consent = (): string => `Ask whoever set that, and if they agree run ${including(candidate, 'OptedOut')}.`;
  return [
    ...(optOut === undefined ? [] : [skip('OptedOut', `It is opted out by ${optOut}.`, consent())]),
    ...(action === 'resize' ? [] : lackOfGain(candidate)),
    // They are the default's, and a pod that keeps its limits meets none.
    ...(action === 'resize' && isCovered(pod) ? [] : sideEffects).map(({ rule, message, mend }) =>
      skip(rule === 'usage-near-default' ? 'NearLimit' : 'SideEffect', message, mend),
    ),
    ...(action === 'resize' ? failedPeer(candidate) : missingEvidence(candidate, action)),
  ];
}

/** This is what a failed resize leaves behind, and the next run must not take the others down with it. */
function failedPeer({ pod, ailingPeer }: Candidate): Skip[] {
  if (!pod.isReady || ailingPeer === undefined) return [];
  const why = `Pod ${ailingPeer.name} is not Ready under its memory limit.`;
  return [{ ...skip('Unhealthy', why, 'Find out why before this one gets one.'), settlingSince: ailingPeer.changedAt }];
}

/** It names the others, so that nobody follows one reason's advice in ignorance of the rest. */
function firstOf(all: readonly Skip[]): Skip | undefined {
  const [first] = all;
  if (first === undefined) return undefined;
  const causes = all.filter(({ reason }) => reason === first.reason).map(({ message }) => message);
  const more = [...new Set(all.map(({ reason }) => reason))].slice(1);
  return {
    ...first,
    message: [...causes, ...(more.length > 0 ? [`It is also skipped as ${more.join(', ')}.`] : [])].join(' '),
  };
}

function describeStep({
  pod,
  controller,
  next,
  action,
  reason,
  raises,
  defaults: { limit },
}: Omit<ActionStep, 'message'>): string {
  const isLifted = next.containers.some((each) => isLimitFree(each) && (each.requests.memory ?? 0n) > limit);
  const gain = isLifted ? 'a limit equal to its request' : `the default limit of ${formatQuantity(limit)}`;
  const raised = raises.size === 0 ? [] : [describeRaises(raises)];
  if (action === 'resize')
    return `It gets ${[...(reason === 'BelowRequest' ? [] : [gain]), ...raised].join(' and ')} in place, without a restart.`;
  const how = action === 'restart' ? 'is Ready before this pod stops' : 'replaces it once it is evicted';
  const volumes = pod.dataVolumes.join(', ');
  const loss = volumes && ` What it keeps in an ephemeral volume or an emptyDir is lost: ${volumes}.`;
  const update = controller?.updatesOnDelete
    ? ' Under OnDelete, it also picks up changes that wait in the template.'
    : '';
  const limits = next.containers.some(isLimitFree) ? gain : 'the limits that its template has by now';
  return `A pod under ${[limits, ...raised].join(', with ')}${raised.length > 0 ? ',' : ''} ${how}.${loss}${update}`;
}
