// What scan, apply and cleanup do to a namespace, as data. One loop carries the steps out in their order.
import type { Status } from '../kube/identity.js';
import type { Defaults } from '../kube/defaults.js';
import type { LimitRange } from '../kube/limit-range.js';
import type { NamespacePatch } from '../kube/objects.js';
import type { Explanation, Notice } from './reasons.js';

/** What was written, as the log and the reply to an event name it. */
export type Action = Status | 'scanned' | 'created' | 'repaired' | 'withdrawn' | 'recorded' | 'refused' | 'retired';

/** A default that must go even if its Namespace takes no write. */
export interface Withdrawal {
  readonly limitRange: LimitRange;
  readonly explanation: Explanation;
  /** Also after a failure that may pass. */
  readonly isEmergency?: boolean;
}

export type Step =
  /** Ends the steps while another controller keeps undoing these writes. It never precedes a withdrawal. */
  | { readonly kind: 'yield'; readonly patch: NamespacePatch | undefined; readonly defaults?: Defaults }
  | { readonly kind: 'patch'; readonly patch: NamespacePatch; readonly orElse?: Withdrawal | undefined }
  /** Creates our LimitRange, or repairs the current one. */
  | { readonly kind: 'ensure'; readonly defaults: Defaults; readonly current: LimitRange | undefined }
  /** The Events after it are recorded even if it fails, since no later attempt would record them. */
  | { readonly kind: 'withdraw'; readonly limitRange: LimitRange }
  | { readonly kind: 'report'; readonly action: Action; readonly explanation: Explanation }
  | { readonly kind: 'event'; readonly notice: Notice };

export function patching(patch: NamespacePatch | undefined, orElse?: Withdrawal): Step[] {
  return patch === undefined ? [] : [{ kind: 'patch', patch, orElse }];
}

export function reporting(action: Action | undefined, explanation: Explanation): Step[] {
  return action === undefined ? [] : [{ kind: 'report', action, explanation }];
}

export function recording(notices: readonly Notice[]): Step[] {
  return notices.map((notice) => ({ kind: 'event', notice }));
}
