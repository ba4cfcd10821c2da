// A Deployment of one can start its new pod before it stops the old one, where an eviction would take it down.
import type { Node } from '../kube/node.js';
import { allowsNode, closingTaint } from '../kube/placement.js';
import { matchesSelector } from '../kube/selector.js';
import type { Candidate } from './candidates.js';
import type { Controller } from './controller.js';
import { isUp } from './health.js';
import { RESTART_UNDONE_ANNOTATION } from './pod.js';

function loneDeployment({ controller }: Candidate): Controller | undefined {
  return controller?.kind === 'Deployment' && controller.replicas === 1 ? controller : undefined;
}

export function canSurge(candidate: Candidate): boolean {
  return loneDeployment(candidate) !== undefined && whyNoSurge(candidate) === undefined;
}

/** Whether an earlier run restarted its Deployment, and was killed before that finished or was undone. */
export function isMidRestart(candidate: Candidate): boolean {
  const { restartedAt, surges } = loneDeployment(candidate) ?? {};
  return surges === true && restartedAt !== undefined && restartedAt !== candidate.pod.restartedAt;
}

/** Why a Deployment of one cannot be restarted safely. Undefined where it can, and for any other workload. */
export function whyNoSurge(candidate: Candidate): string | undefined {
  const [{ pod, nodes }, deployment] = [candidate, loneDeployment(candidate)];
  if (deployment === undefined) return undefined;
  if (deployment.owners.length > 0) return "Its Deployment's owner would undo a restart.";
  if (!deployment.surges) return 'Its Deployment does not start a new pod first.';
  if (pod.isExclusive) return 'A second pod may not get its host port or volume claim.';
  if (pod.wasRestartUndone)
    return `A restart was undone, as the new pod did not come up beside it (its annotation ${RESTART_UNDONE_ANNOTATION} says when).`;
  for (const node of nodes.values()) if (takesSuccessor(node, deployment, candidate)) return undefined;
  return 'No node would take a second pod while this one runs.';
}

function takesSuccessor(node: Node, { placement, antiAffinity }: Controller, { pod, nodes }: Candidate): boolean {
  const { isCritical, hostNetwork } = pod;
  const newcomer = { tolerations: placement?.tolerations ?? [], isDaemon: false, isCritical, hostNetwork };
  const isRepelled = antiAffinity.some(({ labelSelector, topologyKey }) => {
    const domain = nodes.get(pod.node)?.labels?.[topologyKey];
    const isNear = domain !== undefined && node.labels?.[topologyKey] === domain;
    return isNear && labelSelector !== undefined && matchesSelector(labelSelector, pod.labels);
  });
  const isAllowed = placement === undefined || allowsNode(placement, node);
  return isUp(node) && isAllowed && !isRepelled && closingTaint(node, newcomer) === undefined;
}
