import { isExcluded } from '../../shared/core/protect/targets.js';
import { type EventHandler, hintOf } from '../../shared/reconcile/event.js';
import type { Context } from '../../shared/reconcile/context.js';
import { emptyOutcome } from '../../shared/reconcile/outcome.js';
import type { Declaration } from '../../shared/reconcile/declaration.js';

export const DEAD_LETTER: Declaration = { name: 'dead-letter', wakesOn: [], resyncsOn: [], rights: [] };

/** The Broker's dead-letter sink. Accepting an event ends its retries; the next resync does its work. */
export function createDeadLetterHandler({ log, settings }: Context): EventHandler {
  return (event) => {
    const { type, kind, name, namespace, knativeerrordest, knativeerrorcode } = event;
    const home = hintOf(event)?.namespace;
    // The function would have dropped a tenant's event too.
    if (home && isExcluded(home, settings.last)) return Promise.resolve(emptyOutcome());
    log.error(
      { type, kind, name, namespace, destination: knativeerrordest, status: knativeerrorcode },
      'an event could not be delivered',
    );
    return Promise.resolve(emptyOutcome());
  };
}
