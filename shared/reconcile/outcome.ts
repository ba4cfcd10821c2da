import { type Failure, failureOf } from '../cluster/failure.js';
import type { Explanation, Reason } from '../core/protect/reasons.js';
import type { Log } from '../telemetry/log.js';
import type { Action } from '../core/protect/steps.js';

export type ReserveReason = 'Calculated' | 'InvalidNodeGroup' | 'NotRequested';

export interface Change extends Explanation<Reason | ReserveReason> {
  readonly namespace: string;
  readonly action: Action | 'reserved' | 'removed';
}

export interface Reply {
  readonly type: string;
  readonly data: unknown;
}

/** What handling an event came to. A function adds to it as it goes, so a failure does not hide what was done. */
export interface Outcome {
  readonly changes: Change[];
  readonly failures: Failure[];
  /** The answers, where the events were questions. */
  readonly replies?: readonly Reply[];
}

export function emptyOutcome(): Outcome {
  return { changes: [], failures: [] };
}

export function failedOutcome(error: unknown, namespace?: string): Outcome {
  return { changes: [], failures: [failureOf(error, namespace)] };
}

/** Events that shared a run share its changes, and one cause often fails several steps: each is listed once. */
export function mergeOutcomes(all: readonly Outcome[]): Outcome {
  const outcomes = [...new Set(all)];
  const failures = outcomes.flatMap((outcome) => outcome.failures);
  const replies = outcomes.flatMap((outcome) => outcome.replies ?? []);
  return {
    changes: [...new Set(outcomes.flatMap((outcome) => outcome.changes))],
    failures: [...new Map(failures.map((failure) => [`${failure.namespace} ${failure.message}`, failure])).values()],
    ...(replies.length > 0 && { replies }),
  };
}

export function logFailures({ failures }: Outcome, log: Log): void {
  for (const { namespace, message, stack } of failures) log.error({ namespace, stack }, message);
}

/** Whether another try could end better. */
export function isRetryable({ failures }: Outcome): boolean {
  return failures.some(({ permanent }) => !permanent);
}

export type OutcomeLabel = 'unchanged' | 'changed' | 'answered' | 'failed';

export function labelOf({ changes, failures, replies }: Outcome): OutcomeLabel {
  if (failures.length > 0) return 'failed';
  if (replies !== undefined) return 'answered';
  return changes.length > 0 ? 'changed' : 'unchanged';
}
