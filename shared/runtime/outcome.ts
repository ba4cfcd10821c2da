import { messageOf } from '../core/errors.js';
import type { Explanation } from '../core/explain.js';

export interface Change extends Explanation {
  readonly namespace: string;
  readonly action: string;
}

export interface Failure {
  /** Absent when the whole pass is affected. */
  readonly namespace?: string | undefined;
  readonly message: string;
}

export interface Reply {
  readonly type: string;
  readonly data: unknown;
}

/** What handling an event came to. A function adds to it as it goes, so a failure does not hide what was done. */
export interface Outcome {
  readonly changes: Change[];
  readonly failures: Failure[];
  /** The answer to a question, where the event was one. */
  readonly reply?: Reply | undefined;
}

export function emptyOutcome(): Outcome {
  return { changes: [], failures: [] };
}

export function failedOutcome(error: unknown, namespace?: string): Outcome {
  return { changes: [], failures: [{ namespace, message: messageOf(error) }] };
}

/** Events that shared a run share its changes, and one cause often fails several steps: each is listed once. */
export function mergeOutcomes(outcomes: readonly Outcome[]): Outcome {
  const [only] = outcomes;
  if (only !== undefined && outcomes.length === 1) return only;
  const failures = outcomes.flatMap((outcome) => outcome.failures);
  return {
    changes: [...new Set(outcomes.flatMap((outcome) => outcome.changes))],
    failures: [...new Map(failures.map((failure) => [`${failure.namespace} ${failure.message}`, failure])).values()],
    reply: outcomes.find((outcome) => outcome.reply !== undefined)?.reply,
  };
}

export type Verdict = 'unchanged' | 'changed' | 'answered' | 'failed';

export function verdictOf({ changes, failures, reply }: Outcome): Verdict {
  if (failures.length > 0) return 'failed';
  if (reply !== undefined) return 'answered';
  return changes.length > 0 ? 'changed' : 'unchanged';
}

export function describeFailure({ namespace, message }: Failure): string {
  return namespace === undefined ? message : `${namespace}: ${message}`;
}
