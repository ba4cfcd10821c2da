import { LIMIT_LABEL, type Status } from '../kube/identity.js';
import { findManaged, type LimitRange } from '../kube/limit-range.js';
import type { Namespace } from '../kube/objects.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Settings } from '../settings/settings.js';
import { matchingEntry } from './ack-entry.js';
import type { Blocker } from './blockers.js';
import { describeBlocker, describeForeign, describeUnsafeTalos, explainHold } from './explain.js';
import { foreignPolicies, type Policies } from './foreign.js';
import { judgeHold } from './hold.js';
import { readScan } from './scan.js';
import { effectiveState } from './state.js';

export interface ObservedInput extends Policies {
  readonly namespace: Namespace;
  /** The namespace's own. */
  readonly settings: Settings;
}

/** The Talos versions that keep a namespace from its first default. One that exists, in either form, stays. */
export function unsafeTalosFor(namespace: Namespace, managed: LimitRange | undefined): string | undefined {
  return hasDefault(namespace, managed) ? undefined : readScan(namespace)?.unsafeTalos;
}

/** From our LimitRange or from admit. */
export function hasDefault(namespace: Namespace, managed: LimitRange | undefined): boolean {
  return managed !== undefined || LIMIT_LABEL in namespace.labels;
}

/** The status that enforcing would give an observed namespace, and a clause that says why. */
export function ifEnforced(input: ObservedInput, blockers: readonly Blocker[]): { status: Status; message: string } {
  const { namespace, settings } = input;
  const withheld = (status: Status, cause: string): { status: Status; message: string } => ({
    status,
    message: `enforcing would withhold the default: ${cause}`,
  });
  const unsafeTalos = unsafeTalosFor(namespace, findManaged(input.limitRanges, settings.identity));
  if (unsafeTalos !== undefined) return withheld('observed', describeUnsafeTalos(unsafeTalos));
  const [foreign] = foreignPolicies(input, settings.identity);
  if (foreign !== undefined) return withheld('foreign', describeForeign(foreign, settings.identity));
  const state = effectiveState(namespace, settings.identity, { id: 'new', target: formatQuantity(settings.limit) });
  if (!state.ok) return withheld('invalid', `${settings.identity.stateKey} cannot be read`);
  const { hold } = judgeHold({
    state: state.value,
    scan: { limit: settings.limit, request: settings.request, blockers, more: 0 },
    ack: undefined,
    entry: matchingEntry(state.value, settings),
    newHoldId: 'new',
  }).state;
  if (hold !== undefined)
    return withheld('held', blockers[0] ? describeBlocker(blockers[0]) : explainHold(hold).message);
  return {
    status: 'protected',
    message: `enforcing would give new containers a memory limit of ${formatQuantity(settings.limit)}`,
  };
}
