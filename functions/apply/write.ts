import { isKeptOut, isRefusal, isStaleWrite } from '../../shared/cluster/api-error.js';
import { readNamespace } from '../../shared/cluster/read.js';
import { createLimitRange, repairLimitRange } from '../../shared/cluster/write.js';
import { STATUS_LABEL } from '../../shared/core/kube/identity.js';
import { decidePending, stalledIn, stepsOf } from '../../shared/core/protect/apply-steps.js';
import type { ApplyPlan } from '../../shared/core/protect/apply.js';
import type { Scope } from '../../shared/core/protect/assess.js';
import type { Explanation } from '../../shared/core/protect/reasons.js';
import { CONTESTED, type Reconciliation } from '../../shared/reconcile/reconciliation.js';

export async function execute(
  plan: ApplyPlan,
  scope: Scope,
  reconciliation: Reconciliation,
): Promise<'again' | undefined> {
  if (plan.limitRange === 'create' || plan.limitRange === 'repair') await ensureLimitRange(plan, scope, reconciliation);
  else if (plan.limitRange === 'delete') await withdraw(plan, scope, reconciliation);
  else if (!(await reconciliation.mustWait(plan.patch))) await recordOnly(plan, reconciliation);
  if (plan.limitRange === undefined) return undefined;

  // A hold may have begun, or ended, while the LimitRange was on its way. A later patch has proven that already.
  if (reconciliation.outcome.retryAfter || stepsOf(plan, scope.namespace, scope.settings.identity).after)
    return undefined;
  const latest = await readNamespace(reconciliation.context.cluster, reconciliation.namespace.name);
  return latest?.resourceVersion === reconciliation.namespace.resourceVersion ? undefined : 'again';
}

async function recordOnly(plan: ApplyPlan, reconciliation: Reconciliation): Promise<void> {
  if (plan.patch !== undefined) await reconciliation.patch(plan.patch);
  const isAckRefused = reportRefusedAck(plan, reconciliation);
  if (!reportStatus(plan, reconciliation) && !isAckRefused) reconciliation.changed('recorded', plan);
  for (const notice of plan.notices) await reconciliation.recordEvent(notice);
}

async function withdraw(plan: ApplyPlan, { ours }: Scope, reconciliation: Reconciliation): Promise<void> {
  if (ours === undefined) return;
  try {
    if (plan.patch !== undefined) await reconciliation.patch(plan.patch);
  } catch (error) {
    if (!isKeptOut(error)) throw error;
    return reconciliation.withdrawUnrecorded(ours, plan, error);
  }
  reportRefusedAck(plan, reconciliation);
  const isNewStatus = reportStatus(plan, reconciliation);
  try {
    await reconciliation.withdraw(ours);
    if (!isNewStatus) reconciliation.changed('withdrawn', plan);
  } finally {
    // The status has changed whether or not the LimitRange followed, and no later attempt would say so.
    for (const notice of plan.notices) await reconciliation.recordEvent(notice);
  }
}

async function ensureLimitRange(
  plan: ApplyPlan,
  { namespace, settings, ours }: Scope,
  reconciliation: Reconciliation,
): Promise<void> {
  const { cluster } = reconciliation.context;
  const limitRange = `${settings.limit} ${settings.request}`;
  if (await reconciliation.mustWait(plan.patch, limitRange)) return markPending(reconciliation, CONTESTED);

  const { before, after } = stepsOf(plan, namespace, settings.identity);
  if (before !== undefined) await reconciliation.patch(before);
  reportRefusedAck(plan, reconciliation);
  for (const notice of plan.notices.filter(({ type }) => type === 'Warning')) await reconciliation.recordEvent(notice);
  try {
    if (ours === undefined) await createLimitRange(cluster, namespace.name, settings.identity, settings);
    else await repairLimitRange(cluster, ours, settings);
    reconciliation.wrote({ limitRange });
  } catch (error) {
    if (isRefusal(error)) await reportRefusedWrite(reconciliation, error.message);
    else if (!isStaleWrite(error)) await markPending(reconciliation).catch(() => undefined);
    throw error;
  }
  if (STATUS_LABEL in namespace.labels && namespace.labels[STATUS_LABEL] !== 'held')
    reconciliation.changed(ours === undefined ? 'created' : 'repaired', plan);
  if (after !== undefined) await reconciliation.patch(after);
  reportStatus(plan, reconciliation);
  for (const notice of plan.notices.filter(({ type }) => type === 'Normal')) await reconciliation.recordEvent(notice);
}

async function reportRefusedWrite(reconciliation: Reconciliation, refusal: string): Promise<void> {
  const message = `The default is not in place, because its LimitRange was refused: ${refusal}`;
  const isNews = stalledIn(reconciliation.namespace, reconciliation.settings.identity)?.reason !== 'WriteRefused';
  await markPending(reconciliation, { reason: 'WriteRefused', message });
  if (isNews) await reconciliation.recordEvent({ type: 'Warning', reason: 'WriteRefused', message });
}

/** Takes back the word `protected` while our LimitRange is not as it should be. */
async function markPending(reconciliation: Reconciliation, cause?: Explanation): Promise<void> {
  const patch = decidePending(reconciliation.namespace, reconciliation.settings.identity, cause);
  if (patch === undefined || (cause === CONTESTED && (await reconciliation.mustWait(patch)))) return;
  await reconciliation.patch(patch);
  reconciliation.changed(
    'pending',
    cause ?? { reason: 'AwaitingScan', message: 'The LimitRange could not be written.' },
  );
}

function reportStatus(plan: ApplyPlan, reconciliation: Reconciliation): boolean {
  if (plan.status === undefined || plan.patch?.labels[STATUS_LABEL] === undefined) return false;
  reconciliation.changed(plan.status, plan);
  return true;
}

function reportRefusedAck({ notices }: ApplyPlan, reconciliation: Reconciliation): boolean {
  const refusal = notices.find(({ reason }) => reason === 'AcknowledgementRefused');
  if (refusal !== undefined) reconciliation.changed('refused', refusal);
  return refusal !== undefined;
}
