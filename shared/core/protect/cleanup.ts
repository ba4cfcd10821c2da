import { type Identity, LIMIT_LABEL, SCAN_ANNOTATION, STATUS_LABEL } from '../kube/identity.js';
import { defaultsOf, type LimitRange } from '../kube/limit-range.js';
import { changesOnly, type Namespace, type NamespacePatch } from '../kube/objects.js';
import { formatQuantity } from '../kube/quantity.js';
import { effectiveState, stateAnnotation, withCurrentLimit } from './state.js';
import type { Explanation } from './reasons.js';
import { patching, recording, reporting, type Step } from './steps.js';

export interface CleanupInput {
  readonly namespace: Namespace;
  readonly identity: Identity;
  /** Headroom's LimitRange there, if it exists. */
  readonly ours: LimitRange | undefined;
  /** Also forget the state, and with it any hold. */
  readonly purge: boolean;
  /** A fresh UUID, used if the other identity's hold is inherited. */
  readonly newHoldId: string;
}

/** The patch comes first, so that `lastLimit` is on record before its source is deleted. */
export interface CleanupPlan {
  readonly patch: NamespacePatch | undefined;
  readonly deletesLimitRange: boolean;
}

/** What retiring a namespace takes; undefined when nothing of ours is left to remove. */
export function decideCleanup(input: CleanupInput): CleanupPlan | undefined {
  const { namespace, identity, ours: managed } = input;
  const state = input.purge ? { [identity.stateKey]: null, [identity.ackKey]: null } : lastLimitRecord(input);
  const patch = changesOnly(namespace, {
    labels: { [STATUS_LABEL]: null, [LIMIT_LABEL]: null },
    annotations: { [SCAN_ANNOTATION]: null, ...state },
  });
  const deletesLimitRange = managed !== undefined && managed.metadata.deletionTimestamp === undefined;
  return patch === undefined && !deletesLimitRange ? undefined : { patch, deletesLimitRange };
}

const CAUSES = {
  Requested: '"headroom cleanup --all" was run',
  Disabled: 'Headroom is disabled (the limit is 0)',
  NotTargeted: 'the namespace is no longer targeted',
};

function explain(reason: keyof typeof CAUSES, purge: boolean): Explanation {
  const state = purge ? 'The state is forgotten too.' : 'Running pods keep their limits, and any hold stays on record.';
  return { reason, message: `The default is removed: ${CAUSES[reason]}. ${state}` };
}

export function cleanupSteps(input: CleanupInput, reason: keyof typeof CAUSES): Step[] {
  const plan = decideCleanup(input);
  if (plan === undefined) return [];
  const { patch } = plan;
  const explanation = explain(reason, input.purge);
  const report = reporting('retired', explanation);
  const events = recording(STATUS_LABEL in input.namespace.labels ? [{ type: 'Normal', ...explanation }] : []);
  const limitRange = plan.deletesLimitRange ? input.ours : undefined;
  if (limitRange === undefined) return [{ kind: 'yield', patch }, ...patching(patch), ...report, ...events];
  const withdrawal: Step = { kind: 'withdraw', limitRange };
  if (patch === undefined) return [withdrawal, ...report, ...events];
  const orElse = { limitRange, explanation, isEmergency: reason === 'Requested' };
  return [...patching(patch, orElse), ...report, withdrawal, ...events];
}

function lastLimitRecord({
  namespace,
  identity,
  ours: managed,
  newHoldId,
}: CleanupInput): NamespacePatch['annotations'] {
  const limit = defaultsOf(managed)?.limit ?? 0n;
  if (limit <= 0n || managed?.metadata.deletionTimestamp !== undefined) return {};
  const state = effectiveState(namespace, identity, { id: newHoldId, target: formatQuantity(limit) });
  return state.ok ? stateAnnotation(namespace, identity, withCurrentLimit(state.value, managed)) : {};
}

/** Whether a Namespace shows that scan or apply is at work in it. */
export function carriesOurKeys({ labels, annotations }: Namespace): boolean {
  return STATUS_LABEL in labels || LIMIT_LABEL in labels || SCAN_ANNOTATION in annotations;
}
