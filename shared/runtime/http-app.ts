import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import * as z from 'zod';
import { messageOf } from '../core/errors.js';
import { type Answer, createReceiver, type Receiver, textAnswer } from './answer.js';
import type { Handler } from './event.js';
import type { Log } from './log.js';
import type { Metrics } from './metrics.js';

export interface AppOptions {
  readonly log: Log;
  readonly metrics: Metrics;
  /** What is posted to, if anything. */
  readonly endpoint?: {
    readonly path: string;
    readonly receive: Receiver;
    readonly maxMebibytes: number;
    /** Told of a body that could not be read. */
    onUnreadable(): void;
  };
  isReady?(): boolean;
}

const clientErrorSchema = z.object({ status: z.int().min(400).max(499) });

function send(response: ServerResponse, { status, headers, body }: Answer): void {
  // With its length the answer goes out whole, not in chunks.
  response
    .writeHead(status, body === '' ? headers : { ...headers, 'content-length': Buffer.byteLength(body) })
    .end(body);
}

/** Takes CloudEvents on `POST /`. */
export function createEventApp(handler: Handler, log: Log, metrics: Metrics): RequestListener {
  const receive = createReceiver(handler, log, metrics);
  const onUnreadable = (): void => metrics.countEvent('malformed', 0);
  return createApp({ log, metrics, endpoint: { path: '/', receive, maxMebibytes: 4, onUnreadable } });
}

/** The routes that every Headroom process serves. */
export function createApp(options: AppOptions): RequestListener {
  const app = createRoutes(options);
  // Routing and reading through express takes longer than judging a harmless event or a pod, so the usual post skips it.
  return (request, response) => {
    if (!isPlainPost(request, options)) return void app(request, response);
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () => void answerPost(request, response, Buffer.concat(chunks), options));
  };
}

/** To the endpoint, uncompressed, and of a known size that fits. */
function isPlainPost({ method, url = '', headers }: IncomingMessage, { endpoint }: AppOptions): boolean {
  if (endpoint === undefined || method !== 'POST' || url.split('?', 1)[0] !== endpoint.path) return false;
  return (
    Number(headers['content-length']) <= endpoint.maxMebibytes * 2 ** 20 && headers['content-encoding'] === undefined
  );
}

async function answerPost(
  { headers }: IncomingMessage,
  response: ServerResponse,
  bytes: unknown,
  { endpoint, log }: AppOptions,
): Promise<void> {
  const body = Buffer.isBuffer(bytes) ? bytes.toString().replace(/^\ufeff/, '') : '';
  try {
    if (endpoint !== undefined) send(response, await endpoint.receive({ headers, body }));
  } catch (error) {
    sendInternalError(response, error, log);
  }
}

function sendInternalError(response: ServerResponse, error: unknown, log: Log): void {
  log.error({}, messageOf(error));
  if (!response.headersSent) send(response, textAnswer(500, 'internal error; see the log'));
}

function createRoutes(options: AppOptions): Express {
  const { log, metrics, endpoint } = options;
  const app = express().disable('x-powered-by');
  if (endpoint !== undefined) {
    // Raw, whatever the type: express.json() skips structured CloudEvents, and JSON is always UTF-8.
    const readBody = express.raw({ type: () => true, limit: endpoint.maxMebibytes * 2 ** 20 });
    app.post(endpoint.path, readBody, (request, response) => answerPost(request, response, request.body, options));
  }
  app.get('/health/liveness', (_request, response) => send(response, textAnswer(200, 'alive')));
  app.get('/health/readiness', (_request, response) =>
    send(
      response,
      (options.isReady?.() ?? true) ? textAnswer(200, 'ready') : textAnswer(503, 'waiting for watches to sync'),
    ),
  );
  app.get('/metrics', async (_request, response) => {
    const { registry } = metrics;
    send(response, { status: 200, headers: { 'content-type': registry.contentType }, body: await registry.metrics() });
  });
  app.use((_request, response) => {
    const routes = [
      ...(endpoint ? [`POST ${endpoint.path}`] : []),
      'GET /health/liveness',
      'GET /health/readiness',
      'GET /metrics',
    ];
    send(response, textAnswer(404, `no such route; there are ${routes.join(', ')}`));
  });
  app.use((error: unknown, _request: Request, response: Response, next: NextFunction) => {
    if (response.headersSent) return next(error);
    const status = clientErrorSchema.safeParse(error).data?.status;
    if (status === undefined) return sendInternalError(response, error, log);
    const cause =
      status === 413
        ? `the body is too large: the limit is ${endpoint?.maxMebibytes} MiB`
        : `the body cannot be read: ${messageOf(error)}`;
    endpoint?.onUnreadable();
    log.warn({}, cause);
    send(response, textAnswer(status, cause));
  });
  return app;
}
