import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import * as z from 'zod';
import { messageOf } from '../core/base/errors.js';
import { answerPost, type AppOptions, send, sendInternalError } from './answer.js';
import { textResponse } from './message.js';

const clientErrorSchema = z.object({ status: z.int().min(400).max(499) });

/** The metrics, the posts that are compressed, chunked or too large, and the routes that do not exist. */
export function createRoutes(options: AppOptions): Express {
  const { log, metrics, endpoint } = options;
  const app = express().disable('x-powered-by');
  if (endpoint !== undefined) {
    // Raw, whatever the type: express.json() skips structured CloudEvents, and JSON is always UTF-8.
    const readBody = express.raw({ type: () => true, limit: endpoint.maxMebibytes * 2 ** 20 });
    app.post(endpoint.path, readBody, (request, response) => answerPost(request, response, request.body, options));
  }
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
    send(response, textResponse(404, `no such route; there are ${routes.join(', ')}`));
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
    send(response, textResponse(status, cause));
  });
  return app;
}
