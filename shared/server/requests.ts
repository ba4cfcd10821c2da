import type { TransportOptions } from '../cluster/transport.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { targetOf } from '../cluster/api-error.js';

/** Has every API request counted and, at the level `debug`, logged. */
export function observeRequests(log: Log, metrics?: Metrics): TransportOptions {
  return {
    observe(call, code, seconds) {
      metrics?.countRequest(call.verb, targetOf(call.kind), code, seconds);
      log.debug({ ...call, code, seconds }, 'an API request ended');
    },
    onWarning: (warning) => log.warn({}, `the API server warns: ${warning}`),
  };
}
