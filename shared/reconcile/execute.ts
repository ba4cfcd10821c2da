import { isKeptOut, isRefusal, isStaleWrite } from '../cluster/api-error.js';
import { createLimitRange, repairLimitRange } from '../cluster/write.js';
import type { Defaults } from '../core/kube/defaults.js';
import { decidePending, stalledIn } from '../core/protect/pending.js';
import type { Explanation } from '../core/protect/reasons.js';
import type { Step } from '../core/protect/steps.js';
import { CONTESTED, type Reconciliation } from './reconciliation.js';

type StepOf<Kind extends Step['kind']> = Extract<Step, { kind: Kind }>;

/** Carries out the steps in their order, and stops at the first that fails or has to wait. */
export async function execute(steps: readonly Step[], reconciliation: Reconciliation): Promise<void> {
  for (const [index, step] of steps.entries()) {
    try {
      if ((await take(step, reconciliation)) === 'stop') return;
    } catch (error) {
      const owed = step.kind === 'withdraw' ? steps.slice(index).filter(({ kind }) => kind === 'event') : [];
      await execute(owed, reconciliation);
      throw error;
    }
  }
}

async function take(step: Step, reconciliation: Reconciliation): Promise<'stop' | undefined> {
  switch (step.kind) {
    case 'yield':
      return yieldToOthers(step, reconciliation);
    case 'patch':
      return patchNamespace(step, reconciliation);
    case 'ensure':
      await ensureLimitRange(step, reconciliation);
      return;
    case 'withdraw':
      await reconciliation.withdraw(step.limitRange);
      return;
    case 'report':
      reconciliation.changed(step.action, step.explanation);
      return;
    case 'event':
      await reconciliation.recordEvent(step.notice);
      return;
  }
}

const keyOf = ({ limit, request }: Defaults): string => `${limit} ${request}`;

async function yieldToOthers(
  { patch, defaults }: StepOf<'yield'>,
  reconciliation: Reconciliation,
): Promise<'stop' | undefined> {
  if (!(await reconciliation.mustWait(patch, defaults && keyOf(defaults)))) return;
  if (defaults !== undefined) await markPending(reconciliation, CONTESTED);
  return 'stop';
}

async function patchNamespace(
  { patch, orElse }: StepOf<'patch'>,
  reconciliation: Reconciliation,
): Promise<'stop' | undefined> {
  try {
    await reconciliation.patch(patch);
    return undefined;
  } catch (error) {
    if (orElse === undefined || !(isKeptOut(error) || (orElse.isEmergency && !isStaleWrite(error)))) throw error;
    await reconciliation.withdrawUnrecorded(orElse.limitRange, orElse.explanation, error);
    return 'stop';
  }
}

async function ensureLimitRange(
  { defaults, current }: StepOf<'ensure'>,
  reconciliation: Reconciliation,
): Promise<void> {
  const { context, namespace, settings } = reconciliation;
  try {
    if (current === undefined) await createLimitRange(context.cluster, namespace.name, settings.identity, defaults);
    else await repairLimitRange(context.cluster, current, defaults);
    reconciliation.wrote({ limitRange: keyOf(defaults) });
  } catch (error) {
    if (isRefusal(error)) await reportRefusedWrite(reconciliation, error.message);
    else if (!isStaleWrite(error)) await markPending(reconciliation).catch(() => undefined);
    throw error;
  }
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
