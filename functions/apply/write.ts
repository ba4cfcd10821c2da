import { isKeptOut, isRefusal, isStaleWrite } from '../../shared/cluster/api-error.js';
import { readNamespace } from '../../shared/cluster/read.js';
import { createLimitRange, repairLimitRange } from '../../shared/cluster/write.js';
import { STATUS_LABEL } from '../../shared/core/kube/identity.js';
import { decideStall, stalledIn, stepsOf } from '../../shared/core/protect/apply-steps.js';
import type { ApplyPlan } from '../../shared/core/protect/apply.js';
import type { Scope } from '../../shared/core/protect/assess.js';
import type { Explanation } from '../../shared/core/protect/reasons.js';
import { CONTESTED, type Visit } from '../../shared/reconcile/visit.js';

export async function carryOut(plan: ApplyPlan, scope: Scope, visit: Visit): Promise<'again' | undefined> {
  if (plan.limitRange === 'create' || plan.limitRange === 'repair') await provide(plan, scope, visit);
  else if (plan.limitRange === 'delete') await withdraw(plan, scope, visit);
  else if (!(await visit.mustWait(plan.patch))) await recordOnly(plan, visit);
  if (plan.limitRange === undefined) return undefined;

  // A hold may have begun, or ended, while the LimitRange was on its way. A later patch has proven that already.
  if (visit.outcome.retryAfter || stepsOf(plan, scope.namespace, scope.settings.identity).after) return undefined;
  const latest = await readNamespace(visit.context.cluster, visit.namespace.name);
  return latest?.resourceVersion === visit.namespace.resourceVersion ? undefined : 'again';
}

async function recordOnly(plan: ApplyPlan, visit: Visit): Promise<void> {
  if (plan.patch !== undefined) await visit.patch(plan.patch);
  const isAckRefused = reportRefusedAck(plan, visit);
  if (!reportStatus(plan, visit) && !isAckRefused) visit.changed('recorded', plan);
  for (const notice of plan.notices) await visit.recordEvent(notice);
}

async function withdraw(plan: ApplyPlan, { ours }: Scope, visit: Visit): Promise<void> {
  if (ours === undefined) return;
  try {
    if (plan.patch !== undefined) await visit.patch(plan.patch);
  } catch (error) {
    if (!isKeptOut(error)) throw error;
    return visit.withdrawUnrecorded(ours, plan, error);
  }
  reportRefusedAck(plan, visit);
  const isNewStatus = reportStatus(plan, visit);
  try {
    await visit.withdraw(ours);
    if (!isNewStatus) visit.changed('withdrawn', plan);
  } finally {
    // The status has changed whether or not the LimitRange followed, and no later attempt would say so.
    for (const notice of plan.notices) await visit.recordEvent(notice);
  }
}

async function provide(plan: ApplyPlan, { namespace, settings, ours }: Scope, visit: Visit): Promise<void> {
  const { cluster } = visit.context;
  const limitRange = `${settings.limit} ${settings.request}`;
  if (await visit.mustWait(plan.patch, limitRange)) return stall(visit, CONTESTED);

  const { before, after } = stepsOf(plan, namespace, settings.identity);
  if (before !== undefined) await visit.patch(before);
  reportRefusedAck(plan, visit);
  for (const notice of plan.notices.filter(({ type }) => type === 'Warning')) await visit.recordEvent(notice);
  try {
    if (ours === undefined) await createLimitRange(cluster, namespace.name, settings.identity, settings);
    else await repairLimitRange(cluster, ours, settings);
    visit.wrote({ limitRange });
  } catch (error) {
    if (isRefusal(error)) await reportRefusedWrite(visit, error.message);
    else if (!isStaleWrite(error)) await stall(visit).catch(() => undefined);
    throw error;
  }
  if (STATUS_LABEL in namespace.labels && namespace.labels[STATUS_LABEL] !== 'held')
    visit.changed(ours === undefined ? 'created' : 'repaired', plan);
  if (after !== undefined) await visit.patch(after);
  reportStatus(plan, visit);
  for (const notice of plan.notices.filter(({ type }) => type === 'Normal')) await visit.recordEvent(notice);
}

async function reportRefusedWrite(visit: Visit, refusal: string): Promise<void> {
  const message = `The default is not in place, because its LimitRange was refused: ${refusal}`;
  const isNews = stalledIn(visit.namespace, visit.settings.identity)?.reason !== 'WriteRefused';
  await stall(visit, { reason: 'WriteRefused', message });
  if (isNews) await visit.recordEvent({ type: 'Warning', reason: 'WriteRefused', message });
}

/** Takes back the word `protected` while our LimitRange is not as it should be. */
async function stall(visit: Visit, cause?: Explanation): Promise<void> {
  const patch = decideStall(visit.namespace, visit.settings.identity, cause);
  if (patch === undefined || (cause === CONTESTED && (await visit.mustWait(patch)))) return;
  await visit.patch(patch);
  visit.changed('pending', cause ?? { reason: 'AwaitingScan', message: 'The LimitRange could not be written.' });
}

function reportStatus(plan: ApplyPlan, visit: Visit): boolean {
  if (plan.status === undefined || plan.patch?.labels[STATUS_LABEL] === undefined) return false;
  visit.changed(plan.status, plan);
  return true;
}

function reportRefusedAck({ notices }: ApplyPlan, visit: Visit): boolean {
  const refusal = notices.find(({ reason }) => reason === 'AcknowledgementRefused');
  if (refusal !== undefined) visit.changed('refused', refusal);
  return refusal !== undefined;
}
