import { findManaged } from '../../shared/core/kube/limit-range.js';
import { type ApplyPlan, decideApply } from '../../shared/core/protect/apply.js';
import { type Scope, scopeOf } from '../../shared/core/protect/assess.js';
import { isExcluded, targetingByRule } from '../../shared/core/protect/targets.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { Reconciler } from '../../shared/reconcile/reconciler.js';
import { type Reconciliation, reconcileNamespace } from '../../shared/reconcile/reconciliation.js';
import { APPLY } from './spec.js';
import { findOutOfDate } from './resync.js';
import { isUrgent } from './filter.js';
import { applySteps, needsRecheck } from '../../shared/core/protect/apply-steps.js';
import { execute } from '../../shared/reconcile/execute.js';

/** Keeps our LimitRange in each targeted namespace, or withholds it. */
export const apply: Reconciler = {
  ...APPLY,
  follows: 'scan',
  keysFor: ({ namespace }, { settings }) => (isExcluded(namespace, settings.last) ? [] : [namespace]),
  isUrgent,
  findOutOfDate,
  reconcile: (context, name, followsFailure) =>
    reconcileNamespace(context, name, (reconciliation) => applyToNamespace(reconciliation, followsFailure)),
};

async function applyToNamespace(
  reconciliation: Reconciliation,
  isScanIncomplete: boolean,
): Promise<'again' | undefined> {
  const { namespace, settings, context, reader } = reconciliation;
  if (isDisabled(settings) || targetingByRule(namespace, settings) === 'untargeted') return undefined;

  const policies = await reader.policies();
  const isIncomplete = isScanIncomplete || policies.gaps.length > 0;
  const input = {
    ...policies.of(namespace.name),
    namespace,
    settings,
    inDoubt: isIncomplete,
    newHoldId: context.newId(),
  };
  if (policies.gaps.length === 0 && decideApply(input) === undefined) return undefined;

  // The costliest read comes last, and only when there is something to write.
  const [{ targeting } = { targeting: 'unknown' as const }] = await reader.targets();
  const scope = scopeOf({ namespace, settings, targeting, managed: findManaged(input.limitRanges, settings.identity) });
  if (!scope.isInScope) return undefined;
  reconciliation.failed(policies.gaps);

  const plan = decideApply({ ...input, inDoubt: isIncomplete || targeting === 'unknown' });
  reconciliation.outcome.needsAnotherRound ||= changesWhatScanSees(scope, plan);
  const steps = plan === undefined ? [] : applySteps(plan, scope);
  await execute(steps, reconciliation);
  const mustCheck = needsRecheck(steps) && !reconciliation.outcome.retryAfter;
  return mustCheck && (await reconciliation.isOutdated()) ? 'again' : undefined;
}

/** What scan records depends on the status, and on whether a default with other values stays. */
function changesWhatScanSees(scope: Scope, plan: ApplyPlan | undefined): boolean {
  return scope.current !== undefined || (plan !== undefined && plan.status !== 'protected');
}
