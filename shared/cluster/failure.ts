import { messageOf, type ReadError } from '../core/base/errors.js';
import { stackOfBug } from './stack.js';
import { isRefusal } from './api-error.js';

/** Something that could not be read or written. */
export interface Failure extends ReadError {
  /** Absent when the whole pass is affected. */
  readonly namespace?: string | undefined;
  /** Set when trying again cannot help until someone changes a right, a policy or a setting. */
  readonly permanent?: true;
  /** Set for a programming error. */
  readonly stack?: string;
}

export function failureOf(error: unknown, namespace?: string): Failure {
  const stack = stackOfBug(error);
  return {
    namespace,
    message: messageOf(error),
    ...(isRefusal(error) && { permanent: true }),
    ...(stack && { stack }),
  };
}

export function describeFailure({ namespace, message }: Failure): string {
  return namespace === undefined ? message : `${namespace}: ${message}`;
}
