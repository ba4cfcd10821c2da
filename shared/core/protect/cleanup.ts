import { type Identity, LIMIT_LABEL, SCAN_ANNOTATION, STATUS_LABEL } from '../kube/identity.js';
import { defaultsOf, type LimitRange } from '../kube/limit-range.js';
import { changesOnly, type Namespace, type NamespacePatch } from '../kube/objects.js';
import { formatQuantity } from '../kube/quantity.js';
import { effectiveState, stateAnnotation, withStandingLimit } from './state.js';

export interface CleanupInput {
  readonly namespace: Namespace;
  readonly identity: Identity;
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
  const { namespace, identity, ours } = input;
  const state = input.purge ? { [identity.stateKey]: null, [identity.ackKey]: null } : lastLimitRecord(input);
  const patch = changesOnly(namespace, {
    labels: { [STATUS_LABEL]: null, [LIMIT_LABEL]: null },
    annotations: { [SCAN_ANNOTATION]: null, ...state },
  });
  const deletesLimitRange = ours !== undefined && ours.metadata.deletionTimestamp === undefined;
  return patch === undefined && !deletesLimitRange ? undefined : { patch, deletesLimitRange };
}

function lastLimitRecord({ namespace, identity, ours, newHoldId }: CleanupInput): NamespacePatch['annotations'] {
  const limit = defaultsOf(ours)?.limit ?? 0n;
  if (limit <= 0n || ours?.metadata.deletionTimestamp !== undefined) return {};
  const state = effectiveState(namespace, identity, { id: newHoldId, target: formatQuantity(limit) });
  return state.ok ? stateAnnotation(namespace, identity, withStandingLimit(state.value, ours)) : {};
}

/** Whether a Namespace shows that scan or apply is at work in it. */
export function carriesOurKeys({ labels, annotations }: Namespace): boolean {
  return STATUS_LABEL in labels || LIMIT_LABEL in labels || SCAN_ANNOTATION in annotations;
}
