import { once } from 'node:events';
import type { Server } from 'node:http';
import { InputError, messageOf, quote } from '../core/base/errors.js';
import type { Log } from '../telemetry/log.js';

export interface Address {
  readonly port: number;
  /** All interfaces when absent. */
  readonly host: string | undefined;
}

/** Above the idle time of Knative's queue-proxy and of the API server, so that they close first. */
const KEEP_ALIVE_MS = 120_000;
const DRAIN_POLL_MS = 50;
/** A burst of events must not overflow the accept queue. */
const BACKLOG = 4096;

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text.trim()) && Number(text) <= 65535) return Number(text);
  throw new InputError(`--port (PORT) is ${quote(text)}: use a number from 0 to 65535`);
}

/** Aborts on SIGTERM or SIGINT. A second signal ends the process at once. */
export function terminationSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => {
    process.off('SIGTERM', stop).off('SIGINT', stop);
    controller.abort();
  };
  process.on('SIGTERM', stop).on('SIGINT', stop);
  return controller.signal;
}

export interface Listener {
  readonly port: number;
  /** Stops listening, and lets the requests in flight finish. */
  drain(): Promise<void>;
}

export async function listen(server: Server, { port, host }: Address, log: Log): Promise<Listener> {
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  try {
    await once(server.listen({ port, host, backlog: BACKLOG }), 'listening');
  } catch (error) {
    throw new Error(`cannot listen on port ${port}: ${messageOf(error)}; choose another with --port or --host`, {
      cause: error,
    });
  }
  const address = server.address();
  const boundPort = typeof address === 'object' && address !== null ? address.port : port;
  log.info({ port: boundPort }, 'listening');
  return {
    port: boundPort,
    async drain() {
      log.info({}, 'draining');
      // A connection that is busy now goes idle with its answer, and would then be kept alive.
      const sweeper = setInterval(() => server.closeIdleConnections(), DRAIN_POLL_MS);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweeper);
    },
  };
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}
