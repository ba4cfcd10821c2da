import { STATUS_LABEL } from '../../shared/core/kube/identity.js';
import { findOurs } from '../../shared/core/kube/limit-range.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import { decideApply } from '../../shared/core/protect/apply.js';
import { scopeOf } from '../../shared/core/protect/assess.js';
import { readScan } from '../../shared/core/protect/scan.js';
import { isExcluded, targetingByRule } from '../../shared/core/protect/targets.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { ObjectEvent } from '../../shared/reconcile/event.js';
import type { Reconciler, Resync } from '../../shared/reconcile/reconciler.js';
import { type Reconciliation, reconcileNamespace } from '../../shared/reconcile/reconciliation.js';
import { APPLY } from './spec.js';
import { execute } from './write.js';

/** Keeps our LimitRange in each targeted namespace, or withholds it. */
export const apply: Reconciler = {
  ...APPLY,
  follows: 'scan',
  keysFor: ({ namespace }, { settings }) => (isExcluded(namespace, settings.last) ? [] : [namespace]),
  isUrgent,
  findOutOfDate,
  reconcile: (context, name, inDoubt) =>
    reconcileNamespace(context, name, (reconciliation) => applyToNamespace(reconciliation, inDoubt)),
};

/** Any policy may be a foreign one. A Namespace is urgent unless it is seen to have no blocker on record. */
function isUrgent({ kind, object }: ObjectEvent): boolean {
  const namespace = kind === 'Namespace' ? namespaceSchema.safeParse(object).data : undefined;
  return (
    namespace === undefined ||
    Boolean(readScan(namespace)?.blockers.length && namespace.labels[STATUS_LABEL] !== 'held')
  );
}

async function applyToNamespace(
  reconciliation: Reconciliation,
  isScanIncomplete: boolean,
): Promise<'again' | undefined> {
  const { namespace, settings, context, reader } = reconciliation;
  if (isDisabled(settings) || targetingByRule(namespace, settings) === 'untargeted') return undefined;

  const policies = await reader.policies();
  const inDoubt = isScanIncomplete || policies.gaps.length > 0;
  const input = { ...policies.of(namespace.name), namespace, settings, inDoubt, newHoldId: context.newId() };
  if (policies.gaps.length === 0 && decideApply(input) === undefined) return undefined;

  // The costliest read comes last, and only when there is something to write.
  const [{ targeting } = { targeting: 'unknown' as const }] = await reader.targets();
  const scope = scopeOf({ namespace, settings, targeting, ours: findOurs(input.limitRanges, settings.identity) });
  if (!scope.isInScope) return undefined;
  reconciliation.failed(policies.gaps);

  const plan = decideApply({ ...input, inDoubt: inDoubt || targeting === 'unknown' });
  // What scan records depends on the status, and on whether a default with other values stays.
  reconciliation.outcome.needsAnotherRound =
    scope.standing !== undefined || (plan !== undefined && plan.status !== 'protected');
  return plan && execute(plan, scope, reconciliation);
}

async function findOutOfDate(resync: Resync): Promise<string[]> {
  const reader = await resync.reader();
  const { settings } = reader;
  if (isDisabled(settings)) return [];
  const [scopes, policies] = await Promise.all([reader.scopes(), reader.policies()]);
  return scopes
    .filter(({ namespace, targeting, isInScope }) => {
      const input = { ...policies.of(namespace.name), namespace, settings, inDoubt: targeting === 'unknown' };
      return isInScope && (policies.gaps.length > 0 || decideApply({ ...input, newHoldId: 'new' }) !== undefined);
    })
    .map(({ namespace }) => namespace.name);
}
