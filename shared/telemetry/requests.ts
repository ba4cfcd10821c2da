import type { TransportOptions } from '../cluster/transport.js';
import type { Log } from './log.js';
import type { Metrics } from './metrics.js';

/** Has every API request counted and, at the level `debug`, logged. */
export function observeRequests(log: Log, metrics?: Metrics): TransportOptions {
  return {
    observe(call, code, seconds) {
      metrics?.countRequest(call, code, seconds);
      log.debug({ ...call, code, seconds }, 'an API request ended');
    },
    onWarning: (warning) => log.warn({}, `the API server warns: ${warning}`),
  };
}
