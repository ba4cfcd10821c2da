// Acknowledgements that live in the settings. Unlike the annotation they are never removed, so they must be exact.
import type { LimitRange } from '../kube/limit-range.js';
import type { Namespace } from '../kube/objects.js';
import { formatQuantity, parseQuantity } from '../kube/quantity.js';
import { type AckEntry, formatLowering, type Lowering } from '../settings/values.js';
import type { Settings } from '../settings/settings.js';
import { acknowledges, effectiveState, type Hold, type State, tokenOf, withCurrentLimit } from './state.js';

/** A hold's reason. Anything added to it says that the hold has another cause as well. */
export function loweringReason({ from, to }: Lowering): string {
  const lowering = `the limit went from ${formatQuantity(from)} down to ${formatQuantity(to)}`;
  return `LimitLowered: ${lowering}, and pods that were given the earlier one may need it`;
}

/** The lowering that is the only cause of the hold, if one is. */
export function soleLowering({ hold, lastLimit: from }: State): Lowering | undefined {
  const to = parseQuantity(hold?.target ?? '');
  return from !== undefined && to !== undefined && hold?.reason === loweringReason({ from, to })
    ? { from, to }
    : undefined;
}

/** The entry that ends this hold, or lets the limit fall without one. `settings` are the namespace's own. */
export function matchingEntry(state: State, { acknowledge, limit }: Settings): AckEntry | undefined {
  const { hold, lastLimit } = state;
  if (hold !== undefined && parseQuantity(hold.target) !== limit) return undefined;
  return acknowledge.find(({ text, lowering }) =>
    lowering === undefined
      ? hold !== undefined && acknowledges(text, hold)
      : lowering.from === lastLimit &&
        lowering.to === limit &&
        (hold === undefined || soleLowering(state) !== undefined),
  );
}

export function entryFor(
  namespace: Namespace,
  settings: Settings,
  managed: LimitRange | undefined,
): AckEntry | undefined {
  if (settings.acknowledge.length === 0) return undefined;
  const state = effectiveState(namespace, settings.identity, { id: 'new', target: formatQuantity(settings.limit) });
  return state.ok ? matchingEntry(withCurrentLimit(state.value, managed), settings) : undefined;
}

/** What to add to `--acknowledge` to end a hold. A lowering serves every namespace that it holds. */
export function entryToCommit(state: State, hold: Hold): string {
  const lowering = soleLowering(state);
  return lowering === undefined ? tokenOf(hold) : formatLowering(lowering);
}
