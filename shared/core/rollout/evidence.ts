// A pod is replaced only on evidence of three things. Each function here yields what is missing of one of them.
import { ROLLING_KINDS } from '../analysis/pod-source.js';
import type { Candidate } from './candidates.js';
import { isFlapping, isLive } from './health.js';
import { isCustomResource, operatorsWay } from '../kube/operators.js';
import { evictionBanOf } from './opt-out.js';
import type { RolloutPod } from './pod.js';
import { whyNoSurge } from './restart.js';
import { including, type Skip, skip } from './step.js';

export function missingEvidence(candidate: Candidate, action: 'restart' | 'evict'): Skip[] {
  return [
    ...upgradeDoesTheSame(candidate),
    ...nothingIsLost(candidate),
    ...(action === 'evict' ? anotherServes(candidate) : successorServes(candidate)),
  ];
}

/** Only a built-in rolling update says that any pod may be replaced at any time, with nobody looking. */
function* upgradeDoesTheSame(candidate: Candidate): Generator<Skip> {
  const { pod, owner, workload, controller, scope } = candidate;
  const attended = (): string =>
    `one pod at a time, or run ${including(candidate, 'OptedOut', '--max', '1')} and see to each successor.`;
  if (isCustomResource(owner))
    yield skip('OperatorOwned', `It needs replacing, and belongs to ${owner.kind} ${owner.name}.`, operatorsWay(owner));
  else if (!ROLLING_KINDS.includes(controller?.kind ?? ''))
    yield skip('OptedOut', `A ${workload.kind} never replaces its pods by itself.`, `Replace them ${attended()}`);
  if (controller?.updatesOnDelete)
    yield skip(
      'OptedOut',
      `Its ${controller.kind} is updated OnDelete, so its pods may need a person to come back, and changes may wait in its template.`,
      `Follow its own upgrade procedure ${attended()}`,
    );
  const ban = pod.evictionBan ?? controller?.evictionBan ?? evictionBanOf(scope.namespace);
  if (ban !== undefined)
    yield skip(
      'OptedOut',
      `It needs replacing, and is marked ${ban}.`,
      `Ask whoever set that when it can be spared, and then run ${including(candidate, 'OptedOut')}.`,
    );
}

function* nothingIsLost(candidate: Candidate): Generator<Skip> {
  const { servedPath, dataVolumes, hostData, isPinned } = candidate.pod;
  const mayMove = !isPinned && candidate.controller?.kind !== 'DaemonSet';
  if (servedPath !== undefined)
    yield skip(
      'ServesMounts',
      `It may serve mounts through ${servedPath}, which would die with it while the pods that use them stay Ready.`,
      `Go node by node: drain the node first, run ${including(candidate, 'ServesMounts', '--node', 'NAME')}, and uncordon it.`,
    );
  if (dataVolumes.length > 0)
    yield skip(
      'LocalData',
      `It may keep data in a volume that ends with the pod: ${dataVolumes.join(', ')}.`,
      `Save that data or make sure that the pod can rebuild it, and then run ${including(candidate, 'LocalData')}.`,
    );
  if (mayMove && hostData.length > 0)
    yield skip(
      'LocalData',
      `It may keep data on its node, in ${hostData.join(', ')}, and its successor may start on another.`,
      `Make sure that it needs none of that, and then run ${including(candidate, 'LocalData')}.`,
    );
}

/** In a restart the successor is Ready before the pod stops. That says something only of a workload that works today. */
function* successorServes(candidate: Candidate): Generator<Skip> {
  if (candidate.pod.isCrashLooping)
    yield skip(
      'Unhealthy',
      'It keeps crashing, so its successor may never be Ready.',
      `Run ${including(candidate, 'Unhealthy')} to try: the restart is undone if it does not finish.`,
    );
  yield* allAreLive(candidate);
}

function* anotherServes(candidate: Candidate): Generator<Skip> {
  const { pod, controller, budgets } = candidate;
  yield* hasLiveSibling(candidate);
  yield* allAreLive(candidate);
  if (controller?.kind === 'DaemonSet' && controller.keepsEachNodeServed)
    yield skip(
      'SingleReplica',
      "Its DaemonSet's own upgrade never leaves a node without its pod, and an eviction would.",
      'Use "kubectl rollout restart" on the DaemonSet, which starts each new pod first.',
    );
  if (controller?.kind === 'StatefulSet' && budgets.length === 0 && !pod.provesReadiness)
    yield skip(
      'NoQuorumGuard',
      'Its StatefulSet has neither a disruption budget nor a readiness probe, so nothing tells when a member has rejoined.',
      `Add either, or run ${including(candidate, 'NoQuorumGuard', '--max', '1')} and check the members after each run.`,
    );
  for (const { name } of budgets.filter(({ allowsNone }) => allowsNone))
    yield skip(
      'BudgetBlocked',
      `PodDisruptionBudget ${name} allows no eviction.`,
      'Add a replica, or loosen the budget.',
    );
}

function* hasLiveSibling(candidate: Candidate): Generator<Skip> {
  const { pod, controller, replicas, nodes, now, trouble } = candidate;
  const canServe = (other: RolloutPod): boolean => isLive(other, nodes) && !isFlapping(other, now);
  // A lone pod counts even while it is down: it may be a webhook without which no successor is admitted.
  if (replicas.some((other) => other !== pod && (canServe(other) || !isLive(pod, nodes)))) return;
  const outage = `run ${including(candidate, 'SingleReplica')} when it can be down, and no admission webhook depends on it.`;
  if (replicas.length > 1) {
    const why = ['It is the last live pod of its workload.', trouble?.why ?? []].flat().join(' ');
    const byHand = `Run this again when another is up, or ${outage}`;
    yield { ...skip('SingleReplica', why, byHand), settlingSince: trouble?.settlingSince };
    return;
  }
  const why = ['It is the only pod of its workload, which an eviction would take down.', whyNoSurge(candidate) ?? []];
  const more = controller?.kind === 'DaemonSet' ? 'Let it run on a second node' : 'Add a replica if it can have one';
  yield skip('SingleReplica', why.flat().join(' '), `${more}, or ${outage}`);
}

function* allAreLive({ trouble }: Candidate): Generator<Skip> {
  if (trouble === undefined) return;
  const { why, settlingSince } = trouble;
  yield { ...skip('Unhealthy', why, 'Run this again when all its pods are Ready.'), settlingSince };
}
