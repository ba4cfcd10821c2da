import type { EventHandler } from '../../shared/events/event.js';
import type { Log } from '../../shared/telemetry/log.js';
import { emptyOutcome } from '../../shared/reconcile/outcome.js';
import type { Declaration } from '../../shared/reconcile/declaration.js';

export const DEAD_LETTER: Declaration = { name: 'dead-letter', wakesOn: [], resyncsOn: [], rights: [] };

/** The Broker's dead-letter sink. Accepting an event ends its retries; the next resync does its work. */
export function createDeadLetterHandler(log: Log): EventHandler {
  return ({ type, kind, name, namespace, knativeerrordest, knativeerrorcode }) => {
    log.error(
      { type, kind, name, namespace, destination: knativeerrordest, status: knativeerrorcode },
      'an event could not be delivered',
    );
    return Promise.resolve(emptyOutcome());
  };
}
