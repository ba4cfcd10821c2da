import {
  policiesByNamespace,
  type PolicyListing,
  readNamespace,
  readOurLimitRange,
  readPolicies,
} from '../../shared/cluster/read.js';
import { createLimitRange, deleteLimitRange, patchNamespace, repairLimitRange } from '../../shared/cluster/write.js';
import { type ApplyPlan, decideApply } from '../../shared/core/apply.js';
import { STATUS_LABEL } from '../../shared/core/identity.js';
import { findOurs, type LimitRange } from '../../shared/core/limit-range.js';
import { isEnabled } from '../../shared/core/settings.js';
import { isExcluded, targetingByRule } from '../../shared/core/targets.js';
import { RESYNC } from '../../shared/runtime/event.js';
import type { NamespaceFunction } from '../../shared/runtime/namespace-function.js';
import type { Survey } from '../../shared/runtime/survey.js';
import { type Visit, visitNamespace } from '../../shared/runtime/visit.js';

/** Keeps our LimitRange in each targeted namespace, or withholds it. */
export const apply: NamespaceFunction = {
  name: 'apply',
  sweepsOn: [RESYNC],
  scopeOf: ({ kind, namespace }, { settings }) =>
    ['Namespace', 'LimitRange', 'ResourceQuota'].includes(kind) && !isExcluded(namespace, settings.last)
      ? [namespace]
      : [],
  suspects,
  visit: (context, name, inDoubt) => visitNamespace(context, name, (visit) => applyToNamespace(visit, inDoubt)),
};

async function applyToNamespace(visit: Visit, scanInDoubt: boolean): Promise<'again' | undefined> {
  const { namespace, settings, context } = visit;
  if (!isEnabled(settings) || targetingByRule(namespace, settings) === 'untargeted') return undefined;

  const policies = await gatherPolicies(visit);
  const input = {
    ...policies,
    namespace,
    settings,
    newHoldId: context.newId(),
    inDoubt: scanInDoubt || policies.gaps.length > 0,
  };
  if (policies.gaps.length === 0 && decideApply(input) === undefined) return undefined;

  // The costliest read comes last, and only when there is something to write.
  const targeting = await visit.targeting();
  const ours = findOurs(policies.limitRanges, settings.identity);
  const isOursAlready = STATUS_LABEL in namespace.labels || ours !== undefined;
  if (targeting === 'untargeted' || (targeting === 'unknown' && !isOursAlready)) return undefined;
  for (const gap of policies.gaps) visit.failed(gap);

  const plan = decideApply({ ...input, inDoubt: input.inDoubt || targeting === 'unknown' });
  return plan && carryOut(plan, ours, visit);
}

/** A failed list must not stop a withdrawal, so ours is then fetched by name. */
async function gatherPolicies({ context: { cluster }, namespace, settings }: Visit): Promise<PolicyListing> {
  const policies = await readPolicies(cluster, namespace.name);
  if (policies.gaps.length === 0 || findOurs(policies.limitRanges, settings.identity)) return policies;
  const ours = await readOurLimitRange(cluster, namespace.name, settings.identity);
  return ours === undefined ? policies : { ...policies, limitRanges: [...policies.limitRanges, ours] };
}

async function carryOut(plan: ApplyPlan, ours: LimitRange | undefined, visit: Visit): Promise<'again' | undefined> {
  const { cluster } = visit.context;
  const namespace =
    plan.patch === undefined ? visit.namespace : await patchNamespace(cluster, visit.namespace, plan.patch);
  const isNewStatus = plan.patch?.labels[STATUS_LABEL] !== undefined;
  const refusal = plan.notices.find(({ reason }) => reason === 'AcknowledgementRefused');
  if (refusal !== undefined) visit.changed('refused', refusal);
  if (isNewStatus && plan.status !== undefined) visit.changed(plan.status, plan);
  else if (plan.limitRange === undefined && refusal === undefined) visit.changed('recorded', plan);

  try {
    if (plan.limitRange === undefined) return undefined;
    if (ours === undefined) await createLimitRange(cluster, namespace.name, visit.settings.identity, visit.settings);
    else if (plan.limitRange === 'delete') await deleteLimitRange(cluster, ours);
    else await repairLimitRange(cluster, ours, visit.settings);
    if (!isNewStatus)
      visit.changed(({ create: 'created', repair: 'repaired', delete: 'withdrawn' } as const)[plan.limitRange], plan);
  } finally {
    // The status has changed whether or not the LimitRange followed, and no later attempt would say so.
    for (const notice of plan.notices) await visit.announce(notice);
  }
  // A hold may have begun while the LimitRange was on its way.
  const latest = await readNamespace(cluster, namespace.name);
  return latest?.resourceVersion === namespace.resourceVersion ? undefined : 'again';
}

async function suspects(survey: Survey): Promise<string[]> {
  const { settings, context } = survey;
  if (!isEnabled(settings)) return [];
  const [all, policies] = await Promise.all([survey.namespaces(), readPolicies(context.cluster)]);
  const policiesIn = policiesByNamespace(policies);
  return all
    .filter(({ namespace, targeting }) => {
      if (targeting === 'untargeted') return false;
      const input = {
        ...policiesIn(namespace.name),
        namespace,
        settings,
        inDoubt: targeting === 'unknown',
        newHoldId: 'new',
      };
      return policies.gaps.length > 0 || decideApply(input) !== undefined;
    })
    .map(({ namespace }) => namespace.name);
}
