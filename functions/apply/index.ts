import { STATUS_LABEL } from '../../shared/core/kube/identity.js';
import { findOurs } from '../../shared/core/kube/limit-range.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import { decideApply } from '../../shared/core/protect/apply.js';
import { scopeOf } from '../../shared/core/protect/assess.js';
import { readScan } from '../../shared/core/protect/scan.js';
import { isExcluded, targetingByRule } from '../../shared/core/protect/targets.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { Hint } from '../../shared/reconcile/event.js';
import type { Reconciler, Survey } from '../../shared/reconcile/reconciler.js';
import { type Visit, visitNamespace } from '../../shared/reconcile/visit.js';
import { APPLY } from './declaration.js';
import { carryOut } from './write.js';

/** Keeps our LimitRange in each targeted namespace, or withholds it. */
export const apply: Reconciler = {
  ...APPLY,
  follows: 'scan',
  keysFor: ({ namespace }, { settings }) => (isExcluded(namespace, settings.last) ? [] : [namespace]),
  isUrgent,
  findOutOfDate,
  visit: (context, name, inDoubt) => visitNamespace(context, name, (visit) => applyToNamespace(visit, inDoubt)),
};

/** Any policy may be a foreign one. A Namespace is urgent unless it is seen to have no blocker on record. */
function isUrgent({ kind, object }: Hint): boolean {
  const namespace = kind === 'Namespace' ? namespaceSchema.safeParse(object).data : undefined;
  return (
    namespace === undefined ||
    Boolean(readScan(namespace)?.blockers.length && namespace.labels[STATUS_LABEL] !== 'held')
  );
}

async function applyToNamespace(visit: Visit, scanInDoubt: boolean): Promise<'again' | undefined> {
  const { namespace, settings, context, gatherer } = visit;
  if (isDisabled(settings) || targetingByRule(namespace, settings) === 'untargeted') return undefined;

  const policies = await gatherer.policies();
  const inDoubt = scanInDoubt || policies.gaps.length > 0;
  const input = { ...policies.of(namespace.name), namespace, settings, inDoubt, newHoldId: context.newId() };
  if (policies.gaps.length === 0 && decideApply(input) === undefined) return undefined;

  // The costliest read comes last, and only when there is something to write.
  const [{ targeting } = { targeting: 'unknown' as const }] = await gatherer.targets();
  const scope = scopeOf({ namespace, settings, targeting, ours: findOurs(input.limitRanges, settings.identity) });
  if (!scope.isInScope) return undefined;
  visit.failed(policies.gaps);

  const plan = decideApply({ ...input, inDoubt: inDoubt || targeting === 'unknown' });
  // What scan records depends on the status, and on whether a default with other values stays.
  visit.outcome.needsAnotherRound = scope.standing !== undefined || (plan !== undefined && plan.status !== 'protected');
  return plan && carryOut(plan, scope, visit);
}

async function findOutOfDate(survey: Survey): Promise<string[]> {
  const gatherer = await survey.gatherer();
  const { settings } = gatherer;
  if (isDisabled(settings)) return [];
  const [scopes, policies] = await Promise.all([gatherer.scopes(), gatherer.policies()]);
  return scopes
    .filter(({ namespace, targeting, isInScope }) => {
      const input = { ...policies.of(namespace.name), namespace, settings, inDoubt: targeting === 'unknown' };
      return isInScope && (policies.gaps.length > 0 || decideApply({ ...input, newHoldId: 'new' }) !== undefined);
    })
    .map(({ namespace }) => namespace.name);
}
