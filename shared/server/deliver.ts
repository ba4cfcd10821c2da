import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, messageOf, quote } from '../core/base/errors.js';
import { type HttpResponse, type MessageHandler, textResponse } from './message.js';
import { toMessage, type WireEvent } from './wire.js';

// Knative's sources retry these, and lost connections, with these waits.
const RETRIED = [0, 404, 425, 429, 502, 503, 504];
const WAITS_MS = [100, 200, 400, 800, 1600];
/** A Knative Service's own default timeout. */
const SINK_DEADLINE_MS = 300_000;
/** A host that drops packets is otherwise tried at TCP's pace, which slows to once a minute. */
const CONNECT_DEADLINE_MS = 5000;

/** Posts to a URL, which `title` names in an error. An answer with status 0 means that none came. */
export function sinkHandler(
  sink: string,
  { title = '--sink', ca }: { title?: string; ca?: string | undefined } = {},
): MessageHandler {
  const url = URL.canParse(sink) ? new URL(sink) : undefined;
  if (url === undefined || !['http:', 'https:'].includes(url.protocol)) {
    throw new InputError(`${title} is ${quote(sink)}: use a URL such as http://localhost:8080`);
  }
  if (url.username || url.password) throw new InputError(`${title} may not hold a user name or password`);
  // Not fetch, which takes no CA.
  const { request } = url.protocol === 'http:' ? http : https;
  return async ({ headers, body }) => {
    try {
      const options = { method: 'POST', headers, ca, signal: AbortSignal.timeout(SINK_DEADLINE_MS) };
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const posting = request(url, { ...options, timeout: CONNECT_DEADLINE_MS }, resolve).on('error', reject);
        posting.on('timeout', () => posting.socket?.connecting && posting.destroy(new Error('connection timed out')));
        posting.end(Buffer.from(body));
      });
      const answered = Object.entries(response.headers).map(([name, value]) => [name, String(value)] as const);
      return { status: response.statusCode ?? 0, headers: Object.fromEntries(answered), body: await text(response) };
    } catch (error) {
      const cause = messageOf(error instanceof Error && error.cause !== undefined ? error.cause : error);
      return textResponse(
        0,
        `no answer from ${url.origin} (${cause || 'connection failed'}); check that the sink is up`,
      );
    }
  };
}

/** Sends one event, retrying as a Knative source would, and gives the last answer. */
export async function deliver(receive: MessageHandler, event: WireEvent, signal?: AbortSignal): Promise<HttpResponse> {
  const message = toMessage(event);
  let answer = await receive(message);
  for (const wait of WAITS_MS) {
    if (!isWorthRetrying(answer)) break;
    await sleep(wait, undefined, { signal }).catch(() => undefined);
    if (signal?.aborted) break;
    answer = await receive(message);
  }
  return answer;
}

export function isWorthRetrying({ status }: HttpResponse): boolean {
  return RETRIED.includes(status);
}

export function wasAccepted({ status }: HttpResponse): boolean {
  return status >= 200 && status < 300;
}
