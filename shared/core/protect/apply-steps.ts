// The word "protected" must wait for the LimitRange, and go when that cannot be written.
import { type Identity, LIMIT_LABEL, STATUS_LABEL } from '../kube/identity.js';
import { changesOnly, type Namespace, type NamespacePatch } from '../kube/objects.js';
import type { ApplyPlan } from './apply.js';
import { type Explanation, parseExplanation } from './reasons.js';
import { readState, stateAnnotation } from './state.js';

/** The Namespace writes around the write of the LimitRange. */
export interface Steps {
  readonly before: NamespacePatch | undefined;
  readonly after: NamespacePatch | undefined;
}

const NO_KEYS: NamespacePatch = { labels: {}, annotations: {} };

export function stepsOf(plan: ApplyPlan, namespace: Namespace, identity: Identity): Steps {
  const { patch = NO_KEYS, limitRange } = plan;
  const waitsForLimitRange = limitRange === 'create' || (limitRange === 'repair' && STATUS_LABEL in patch.labels);
  if (!waitsForLimitRange) return { before: plan.patch, after: undefined };

  // Per-pod defaults that are on already follow the limit at once. They are not switched on before the status.
  const limit = LIMIT_LABEL in namespace.labels ? patch.labels[LIMIT_LABEL] : undefined;
  const labels = { [STATUS_LABEL]: 'pending', ...(limit !== undefined && { [LIMIT_LABEL]: limit }) };
  const next = { ...namespace, annotations: withKeys(namespace.annotations, patch.annotations) };
  const stalled = stalledIn(namespace, identity);
  const annotations = { ...patch.annotations, ...(stalled && withStalled(next, identity, stalled)) };
  return {
    // Sent even if it changes nothing: its version proves the scan current, and a Namespace that takes no write can
    // record no blocker either.
    before: changesOnly(namespace, { labels, annotations }) ?? NO_KEYS,
    after: {
      labels: { ...patch.labels, [STATUS_LABEL]: 'protected' },
      annotations: stalled === undefined ? {} : { [identity.stateKey]: next.annotations[identity.stateKey] ?? null },
    },
  };
}

/** Why our LimitRange could not be written, if that is on record. */
export function stalledIn(namespace: Namespace, identity: Identity): Explanation | undefined {
  const state = readState(namespace, identity);
  const text = state.ok ? state.value.stalled : undefined;
  return text === undefined ? undefined : parseExplanation(text, 'WriteRefused');
}

/** Marks the namespace `pending`, for this cause if there is one. Undefined when that is on record already. */
export function decidePending(
  namespace: Namespace,
  identity: Identity,
  cause?: Explanation,
): NamespacePatch | undefined {
  const isNews = cause !== undefined && cause.reason !== stalledIn(namespace, identity)?.reason;
  return changesOnly(namespace, {
    labels: { [STATUS_LABEL]: 'pending' },
    annotations: isNews ? withStalled(namespace, identity, cause) : {},
  });
}

function withStalled(namespace: Namespace, identity: Identity, cause: Explanation): Record<string, string> {
  const state = readState(namespace, identity);
  const stalled = `${cause.reason}: ${cause.message.slice(0, 1000)}`;
  return state.ok ? stateAnnotation(namespace, identity, { ...state.value, stalled }) : {};
}

function withKeys(keys: Namespace['annotations'], patch: NamespacePatch['annotations']): Record<string, string> {
  return Object.fromEntries(
    Object.entries({ ...keys, ...patch }).filter((entry): entry is [string, string] => entry[1] !== null),
  );
}
