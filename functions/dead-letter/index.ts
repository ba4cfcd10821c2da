import { isExcluded } from '../../shared/core/protect/targets.js';
import { type EventHandler, objectEventOf } from '../../shared/reconcile/event.js';
import type { Context } from '../../shared/reconcile/context.js';
import { emptyOutcome } from '../../shared/reconcile/outcome.js';
import type { FunctionSpec } from '../../shared/reconcile/function-spec.js';

export const DEAD_LETTER: FunctionSpec = { name: 'dead-letter', watches: [], resyncsOn: [], rights: [] };

/** The Broker's dead-letter sink. Accepting an event ends its retries; the next resync does its work. */
export function createDeadLetterHandler({ log, settings }: Context): EventHandler {
  return (event) => {
    const { type, kind, name, namespace, knativeerrordest, knativeerrorcode } = event;
    const namespaceName = objectEventOf(event)?.namespace;
    // The function would have dropped a tenant's event too.
    if (namespaceName && isExcluded(namespaceName, settings.last)) return Promise.resolve(emptyOutcome());
    log.error(
      { type, kind, name, namespace, destination: knativeerrordest, status: knativeerrorcode },
      'an event could not be delivered',
    );
    return Promise.resolve(emptyOutcome());
  };
}
