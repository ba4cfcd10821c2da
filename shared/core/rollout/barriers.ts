// What makes a step unsafe or useless for the time being, whatever reasons are included.
import type { Candidate } from './candidates.js';
import type { RolloutPod } from './pod.js';
import { type Action, type Skip, skip } from './step.js';

export function barrierTo(action: Action, candidate: Candidate): Skip | undefined {
  if (action !== 'evict') return unfinishedUpdate(candidate);
  return unfinishedUpdate(candidate) ?? outOfTurn(candidate) ?? lostClaim(candidate) ?? overlappingBudgets(candidate);
}

/** The audit has judged the new template, and the pod would come back from the old one. */
function unfinishedUpdate({ controller, workload: { kind, name } }: Candidate): Skip | undefined {
  if (!controller?.keepsOldTemplate) return undefined;
  const why = `An update of ${kind} ${name} is under way or held back.`;
  return skip(
    'Unhealthy',
    why,
    'Finish it, since its new pods get the default, or undo it with "kubectl rollout undo".',
  );
}

function outOfTurn({ pod, controller, replicas, trouble }: Candidate): Skip | undefined {
  if (trouble === undefined || controller?.startsInOrderFrom === undefined) return undefined;
  const ordinalOf = ({ name }: RolloutPod): number => Number(name.slice(name.lastIndexOf('-') + 1));
  const ready = new Set(replicas.filter(({ isReady }) => isReady).map(ordinalOf));
  let first = controller.startsInOrderFrom;
  while (ready.has(first)) first++;
  if (first >= ordinalOf(pod)) return undefined;
  const why = `Its StatefulSet would not bring it back until ${controller.name}-${first} is Ready.`;
  return skip('Unhealthy', why, 'Fix that pod first.');
}

function lostClaim({ deletedClaims: [claim] }: Candidate): Skip | undefined {
  if (claim === undefined) return undefined;
  const why = `Its volume claim ${claim} is being deleted, and lasts only while a pod uses it.`;
  return skip('Unhealthy', why, 'Save its data first.');
}

function overlappingBudgets({ budgets }: Candidate): Skip | undefined {
  if (budgets.length < 2) return undefined;
  const names = budgets.map(({ name }) => name).join(', ');
  const why = `Kubernetes evicts no pod that has several budgets (${names}).`;
  return skip('BudgetBlocked', why, 'Narrow their selectors.');
}
