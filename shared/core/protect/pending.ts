// A namespace is `pending` while our LimitRange cannot be written, and its state says why.
import { type Identity, STATUS_LABEL } from '../kube/identity.js';
import { changesOnly, type Namespace, type NamespacePatch } from '../kube/objects.js';
import { type Explanation, parseExplanation } from './reasons.js';
import { readState, stateAnnotation } from './state.js';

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

export function withStalled(namespace: Namespace, identity: Identity, cause: Explanation): Record<string, string> {
  const state = readState(namespace, identity);
  const stalled = `${cause.reason}: ${cause.message.slice(0, 1000)}`;
  return state.ok ? stateAnnotation(namespace, identity, { ...state.value, stalled }) : {};
}
