import { quote } from '../base/errors.js';
import type { AckEntry } from '../settings/values.js';
import { loweringReason, soleLowering } from './ack-entry.js';
import { blocksAll } from './blocked.js';
import { describeBlocker } from './explain.js';
import { formatQuantity, max, parseQuantity, type Quantity } from '../kube/quantity.js';
import { blockedIn, type ScanRecord } from './scan.js';
import { acknowledges, type Hold, type State, tokenOf } from './state.js';

export interface HoldInput {
  readonly state: State;
  /** A scan made for the configured limit. */
  readonly scan: ScanRecord;
  /** The acknowledgement, once a scan that began after it has been recorded. */
  readonly ack: string | undefined;
  /** The entry of the settings that matches the state, once a scan that began after it has been recorded. */
  readonly entry?: AckEntry | undefined;
  readonly newHoldId: string;
}

export interface HoldDecision {
  /** With a hold when the default is to be withheld. */
  readonly state: State;
  /** Why the acknowledgement was refused, if it was. */
  readonly refusal?: string | undefined;
}

/** Whether a hold begins, lasts or ends. */
export function judgeHold({ state, scan, ack, entry, newHoldId }: HoldInput): HoldDecision {
  const refusal = ack === undefined ? undefined : whyRefused(ack, state.hold, scan);
  const [blocker] = scan.blockers;
  if ((ack !== undefined && refusal === undefined) || (entry !== undefined && blocker === undefined))
    return { state: { ...state, hold: undefined, noPerPod: undefined, lastLimit: scan.limit }, refusal };

  const lastLimit = max(scan.limit, state.lastLimit);
  // It outlasts the blocker, since withdrawing the default is what ends a policy's denials.
  const noPerPod = (state.hold !== undefined && state.noPerPod) || blocksAll(blockedIn(scan, '')) || undefined;
  const reason = reasonToHold(state, scan);
  if (state.hold !== undefined && isFor(state.hold, scan.limit)) {
    // The lowering stays in the settings, and must not end the hold once this blocker's pod is gone.
    const hold = entry?.lowering === undefined ? state.hold : { ...state.hold, reason };
    return { state: { ...state, lastLimit, noPerPod, hold }, refusal };
  }
  const hold = reason === undefined ? undefined : { id: newHoldId, target: formatQuantity(scan.limit), reason };
  return { state: { ...state, lastLimit, noPerPod, hold }, refusal };
}

function isFor(hold: Hold, limit: Quantity): boolean {
  return parseQuantity(hold.target) === limit;
}

function whyRefused(
  ack: string,
  hold: Hold | undefined,
  { limit, blockers: [blocker] }: ScanRecord,
): string | undefined {
  if (hold === undefined) return 'there is no hold to release';
  if (!isFor(hold, limit))
    return `the hold was made for a limit of ${hold.target}, and the limit is now ${formatQuantity(limit)}`;
  if (!acknowledges(ack, hold)) return `${quote(ack)} is not the token of this hold, ${tokenOf(hold)}`;
  return blocker && describeBlocker(blocker);
}

function reasonToHold(state: State, { limit, blockers: [blocker] }: ScanRecord): string | undefined {
  if (blocker !== undefined) return `${blocker.reason}: ${describeBlocker(blocker)}`;
  const { hold, lastLimit } = state;
  if (lastLimit !== undefined && limit < lastLimit) {
    const hadAnotherCause = hold !== undefined && soleLowering(state) === undefined;
    return `${loweringReason({ from: lastLimit, to: limit })}${hadAnotherCause ? '; it was held before that too' : ''}`;
  }
  if (hold === undefined) return undefined;
  return `LimitChanged: the limit went from ${hold.target} to ${formatQuantity(limit)} while the namespace was held`;
}
