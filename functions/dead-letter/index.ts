import type { Handler } from '../../shared/runtime/event.js';
import type { Log } from '../../shared/runtime/log.js';
import { emptyOutcome } from '../../shared/runtime/outcome.js';

/** The Broker's dead-letter sink. Accepting an event ends its retries; the next resync does its work. */
export function createDeadLetterHandler(log: Log): Handler {
  return ({ type, kind, name, namespace, knativeerrordest, knativeerrorcode }) => {
    log.error(
      { type, kind, name, namespace, destination: knativeerrordest, status: knativeerrorcode },
      'an event could not be delivered',
    );
    return Promise.resolve(emptyOutcome());
  };
}
