import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import * as z from 'zod';
import { stackOfBug } from '../cluster/stack.js';
import { messageOf } from '../core/base/errors.js';
import type { EventHandler } from '../reconcile/event.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { createMessageHandler } from './handler.js';
import { type HttpResponse, type MessageHandler, textResponse } from './message.js';

export interface AppOptions {
  readonly log: Log;
  readonly metrics: Metrics;
  /** What is posted to, if anything. */
  readonly endpoint?: {
    readonly path: string;
    readonly receive: MessageHandler;
    readonly maxMebibytes: number;
    /** Told of a body that could not be read. */
    onUnreadable(): void;
  };
  isReady?(): boolean;
}

const clientErrorSchema = z.object({ status: z.int().min(400).max(499) });
const decoder = new TextDecoder();

/** Takes CloudEvents on `POST /`. */
export function createEventApp(handler: EventHandler, log: Log, metrics: Metrics): Express {
  const receive = createMessageHandler(handler, log, metrics);
  const onUnreadable = (): void => metrics.countEvent('malformed', 0);
  return createApp({ log, metrics, endpoint: { path: '/', receive, maxMebibytes: 4, onUnreadable } });
}

export function createApp(options: AppOptions): Express {
  const { metrics, endpoint } = options;
  const app = express().disable('x-powered-by');
  if (endpoint !== undefined) {
    // Raw, whatever the type: express.json() skips structured CloudEvents, and JSON is always UTF-8.
    const readBody = express.raw({ type: () => true, limit: endpoint.maxMebibytes * 2 ** 20 });
    // Not `async`, so that the body can be freed while the response is awaited.
    app.post(endpoint.path, readBody, (request, response) =>
      endpoint.receive({ headers: request.headers, body: takeBody(request) }).then((each) => send(response, each)),
    );
  }
  app.get('/health/liveness', (_request, response) => send(response, textResponse(200, 'alive')));
  app.get('/health/readiness', (_request, response) => {
    const isReady = options.isReady?.() ?? true;
    const problem = 'a watch has not started, or has stopped; see the log';
    send(response, isReady ? textResponse(200, 'ready') : textResponse(503, problem));
  });
  app.get('/metrics', async (_request, response) => {
    const { registry } = metrics;
    send(response, { status: 200, headers: { 'content-type': registry.contentType }, body: await registry.metrics() });
  });
  app.use((_request, response) => {
    const routes = `${endpoint ? `POST ${endpoint.path}, ` : ''}GET /health/liveness, GET /health/readiness, GET /metrics`;
    send(response, textResponse(404, `no such route; there are ${routes}`));
  });
  app.use((error: unknown, _request: Request, response: Response, next: NextFunction) =>
    response.headersSent ? next(error) : send(response, errorResponse(error, options)),
  );
  return app;
}

function takeBody(request: Request): string {
  const bytes: unknown = request.body;
  request.body = undefined;
  return Buffer.isBuffer(bytes) ? decoder.decode(bytes) : '';
}

function send(response: Response, { status, headers, body }: HttpResponse): void {
  // With its length the response goes out whole, not in chunks.
  response
    .writeHead(status, body === '' ? headers : { ...headers, 'content-length': Buffer.byteLength(body) })
    .end(body);
}

function errorResponse(error: unknown, { log, endpoint }: AppOptions): HttpResponse {
  const status = clientErrorSchema.safeParse(error).data?.status;
  if (status === undefined) {
    log.error({ stack: stackOfBug(error) }, messageOf(error));
    return textResponse(500, 'internal error; see the log');
  }
  const cause =
    status === 413
      ? `the body is too large: the limit is ${endpoint?.maxMebibytes} MiB`
      : `the body cannot be read: ${messageOf(error)}`;
  endpoint?.onUnreadable();
  log.warn({}, cause);
  return textResponse(status, cause);
}
