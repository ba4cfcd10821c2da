import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf } from '../core/base/errors.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { stackOfBug } from '../cluster/stack.js';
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

export function send(response: ServerResponse, { status, headers, body }: HttpResponse): void {
  // With its length the answer goes out whole, not in chunks.
  response
    .writeHead(status, body === '' ? headers : { ...headers, 'content-length': Buffer.byteLength(body) })
    .end(body);
}

/** Not `async`, so that the body can be freed while the answer is awaited. */
export function answerPost(
  { headers }: IncomingMessage,
  response: ServerResponse,
  bytes: unknown,
  options: AppOptions,
): void {
  const body = Buffer.isBuffer(bytes) ? bytes.toString().replace(/^\ufeff/, '') : '';
  const fail = (error: unknown): void => sendInternalError(response, error, options.log);
  try {
    options.endpoint
      ?.receive({ headers, body })
      .then((answer) => send(response, answer))
      .catch(fail);
  } catch (error) {
    fail(error);
  }
}

export function sendInternalError(response: ServerResponse, error: unknown, log: Log): void {
  log.error({ stack: stackOfBug(error) }, messageOf(error));
  if (!response.headersSent) send(response, textResponse(500, 'internal error; see the log'));
}
