import type { IncomingMessage, RequestListener } from 'node:http';
import type { EventHandler } from '../reconcile/event.js';
import { createMessageHandler } from './handler.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { answerPost, type AppOptions, send, sendInternalError } from './answer.js';
import { type HttpResponse, textResponse } from './message.js';

const PROBE = /^\/health\/(liveness|readiness)\/?(?:\?|$)/i;

/** Takes CloudEvents on `POST /`. */
export function createEventApp(handler: EventHandler, log: Log, metrics: Metrics): RequestListener {
  const receive = createMessageHandler(handler, log, metrics);
  const onUnreadable = (): void => metrics.countEvent('malformed', 0);
  return createApp({ log, metrics, endpoint: { path: '/', receive, maxMebibytes: 4, onUnreadable } });
}

/** Probes and plain posts are all that a start from zero waits for, so they are answered without loading express. */
export function createApp(options: AppOptions): RequestListener {
  let routes: Promise<RequestListener> | undefined;
  return (request, response) => {
    const probed = answerProbe(request, options);
    if (probed !== undefined) return send(response, probed);
    if (isPlainPost(request, options)) {
      const chunks: Buffer[] = [];
      request.on('data', (chunk: Buffer) => chunks.push(chunk));
      return void request.on('end', () => answerPost(request, response, Buffer.concat(chunks.splice(0)), options));
    }
    routes ??= import('./routes.js').then(({ createRoutes }) => createRoutes(options));
    routes
      .then((app) => app(request, response))
      .catch((error: unknown) => sendInternalError(response, error, options.log));
  };
}

function answerProbe({ method, url = '' }: IncomingMessage, options: AppOptions): HttpResponse | undefined {
  const probe = method === 'GET' || method === 'HEAD' ? PROBE.exec(url)?.[1]?.toLowerCase() : undefined;
  if (probe !== 'readiness') return probe === undefined ? undefined : textResponse(200, 'alive');
  return (options.isReady?.() ?? true)
    ? textResponse(200, 'ready')
    : textResponse(503, 'a watch has not started, or has stopped; see the log');
}

/** To the endpoint, uncompressed, and of a known size that fits. */
function isPlainPost({ method, url = '', headers }: IncomingMessage, { endpoint }: AppOptions): boolean {
  if (endpoint === undefined || method !== 'POST' || url.split('?', 1)[0] !== endpoint.path) return false;
  return (
    Number(headers['content-length']) <= endpoint.maxMebibytes * 2 ** 20 && headers['content-encoding'] === undefined
  );
}
