import { quote } from './errors.js';
import { describeBlocker } from './explain.js';
import { formatQuantity, max, parseQuantity, type Quantity } from './quantity.js';
import type { ScanRecord } from './scan.js';
import { acknowledges, type Hold, type State, tokenOf } from './state.js';

export interface HoldInput {
  readonly state: State;
  /** A scan made for the configured limit. */
  readonly scan: ScanRecord;
  /** The acknowledgement, if it is ripe for judgement. */
  readonly ack: string | undefined;
  readonly newHoldId: string;
}

export interface HoldVerdict {
  /** With a hold when the default is to be withheld. */
  readonly state: State;
  /** Why the acknowledgement was refused, if it was. */
  readonly refusal?: string | undefined;
}

/** Whether a hold begins, stands or ends. */
export function judgeHold({ state, scan, ack, newHoldId }: HoldInput): HoldVerdict {
  const refusal = ack === undefined ? undefined : whyRefused(ack, state.hold, scan);
  if (ack !== undefined && refusal === undefined)
    return { state: { ...state, hold: undefined, lastLimit: scan.limit } };

  const lastLimit = max(scan.limit, state.lastLimit);
  if (state.hold !== undefined && isFor(state.hold, scan.limit)) return { state: { ...state, lastLimit }, refusal };
  const reason = reasonToHold(state, scan);
  const hold = reason === undefined ? undefined : { id: newHoldId, target: formatQuantity(scan.limit), reason };
  return { state: { ...state, lastLimit, hold }, refusal };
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

function reasonToHold({ hold, lastLimit }: State, { limit, blockers: [blocker] }: ScanRecord): string | undefined {
  if (blocker !== undefined) return `${blocker.reason}: ${describeBlocker(blocker)}`;
  if (lastLimit !== undefined && limit < lastLimit) {
    const lowering = `the limit went from ${formatQuantity(lastLimit)} down to ${formatQuantity(limit)}`;
    return `LimitLowered: ${lowering}, and pods that were given the earlier one may need it`;
  }
  if (hold === undefined) return undefined;
  return `LimitChanged: the limit went from ${hold.target} to ${formatQuantity(limit)} while the namespace was held`;
}
